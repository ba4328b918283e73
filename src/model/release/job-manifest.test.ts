import { expect, test } from 'vitest';
import { imagesLeftBehind, jobManifest, jobName } from './job-manifest.ts';
import { lastLines } from './job-progress.ts';

const digest = `sha256:${'a'.repeat(64)}`;
const request = {
  ...{ role: 'before', step: 'migrate', subject: 'shop', rolloutId: 'id', identity: 1 },
  images: [{ image: `docker.io/shop/api:2@${digest}`, repositories: ['docker.io/shop/api:2', 'old/api:1'] }],
};

test("a Job gets the attempt's image wherever its template has that repository, and keeps all else", () => {
  const spec = {
    restartPolicy: 'OnFailure',
    initContainers: [{ name: 'copy', image: 'old/api' }],
    containers: [
      { name: 'migrate', image: 'shop/api:stale', args: ['up'] },
      { name: 'proxy', image: 'shop/api-proxy:1' },
    ],
    volumes: [
      { name: 'sql', image: { reference: 'shop/api' } },
      { name: 'tmp', emptyDir: {} },
    ],
  };
  const jobTemplate = { spec: { ttlSecondsAfterFinished: 0, template: { spec } } };
  const job = jobManifest(
    { metadata: { namespace: 'shop' }, spec: { jobTemplate } },
    { ...request, owner: { uid: 'u' } },
  );
  expect(job.spec).toEqual({
    suspend: true,
    backoffLimit: 0,
    template: {
      spec: {
        restartPolicy: 'Never',
        initContainers: [{ name: 'copy', image: `docker.io/shop/api:2@${digest}` }],
        containers: [{ name: 'migrate', image: `shop/api:2@${digest}`, args: ['up'] }, spec.containers[1]],
        volumes: [{ name: 'sql', image: { reference: `shop/api:2@${digest}` } }, spec.volumes[1]],
      },
    },
  });
});

test.each(['', 'a.b', `${'x'.repeat(20)}.${'y'.repeat(200)}`])('the name of a Job for "%s" fits a label', (subject) => {
  expect(jobName({ ...request, subject, step: 's'.repeat(30) })).toMatch(/^[a-z](?!.*--)[a-z0-9-]{0,62}$/);
});

test("a log's end is one line of plain text", () => {
  const log = `${'early\n'.repeat(30)}\x1b[31mfailed\x1b[0m\r\n\n\tat step 2\n`;
  expect(lastLines(log)).toBe(`${'early | '.repeat(8)}failed | at step 2`);
});

test.each([
  [['shop/api', 'proxy:1'], []],
  [['other/api:1'], ['other/api:1']],
  [[`postgres:16@${digest}`], []],
])('a template of %j leaves %j behind', (images, left) => {
  const containers = images.map((image) => ({ name: image, image }));
  expect(imagesLeftBehind({ containers }, request.images)).toEqual(left);
});
