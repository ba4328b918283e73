import { expect } from 'vitest';
import { sealedEnv } from '../support/cli.ts';
import { test, until } from '../support/cluster.ts';
import { answers, hostileRegistry } from '../support/hostile-answers.ts';
import { deployment, imageRollout, pullSecret } from '../support/manifests.ts';
import { basic, memoryRegistry, wantsLogin } from '../support/memory-registry.ts';

const noPrePull = { prePull: { nodes: 'None' } };
const idle = { replicas: 0 };
const says = (pattern: RegExp) => (status) => pattern.test(JSON.stringify(status));

test('the controller backs off from a 429 and heeds a long Retry-After, while another login goes on', async ({
  site,
}) => {
  using registry = await memoryRegistry();
  registry.push('dev', 'one');
  let isLimiting = true;
  registry.fault = (request, response) => {
    const { authorization } = request.headers;
    if (isLimiting && authorization === basic('user:busy')) return response.writeHead(429).end();
    if (authorization === basic('user:spent')) return response.writeHead(429, { 'retry-after': '86400' }).end();
    return !authorization && wantsLogin('user:any')(request, response);
  };
  for (const name of ['busy', 'spent', 'calm']) {
    const image = `${registry.name}:dev`;
    await site.create(
      pullSecret(name, registry.host, { username: 'user', password: name }),
      deployment(name, image, { ...idle, pod: { imagePullSecrets: [{ name }] } }),
      imageRollout(name, image, noPrePull),
    );
  }
  const sentBy = (name: string) =>
    registry.requests.filter(({ headers }) => headers.authorization === basic(`user:${name}`)).length;
  await site.controller();
  for (const name of ['busy', 'spent']) await site.statusOf(name, says(/RateLimited/));
  await site.statusOf('calm', 'NoPods');

  // The polls that go on are the clock.
  const before = sentBy('calm');
  await until('12 polls', () => sentBy('calm') >= before + 12);
  // Three tries at first, and then one after 2, 4, 8, 16 and 32 seconds.
  expect(sentBy('busy')).toBeLessThanOrEqual(8);
  const { digest } = registry.push('dev', 'two');
  isLimiting = false;
  for (const name of ['calm', 'busy'])
    await until(`the write to ${name}`, async () => (await site.imageOf(name)).endsWith(digest));
  expect(sentBy('spent')).toBe(1);
});

test("under the chart's heap, the controller refuses hostile answers and goes on writing", async ({ site }) => {
  const refusals = {
    'dense-page': /JSON fields/,
    'gzip-page': /larger than 16 MiB/,
    'endless-long-tags': /16 MiB of tags/,
  };
  for (const answer of Object.keys(refusals)) {
    const hostile = await hostileRegistry(answers[answer]);
    site.onClose(hostile.close);
    for (const name of ['a', 'b'].map((letter) => `${answer}-${letter}`)) {
      const image = `${hostile.host}/shop/${name}`;
      await site.create(
        deployment(name, `${image}:1.0.0`, idle),
        imageRollout(name, { image, select: { semver: '*' } }, { interval: '10s' }),
      );
    }
  }
  using registry = await memoryRegistry();
  registry.push('dev', 'one');
  await site.create(
    deployment('api', `${registry.name}:dev`, idle),
    imageRollout('api', `${registry.name}:dev`, noPrePull),
  );
  await site.controller({ env: { NODE_OPTIONS: `${sealedEnv.NODE_OPTIONS} --max-old-space-size=512` } });
  for (const [answer, refusal] of Object.entries(refusals)) await site.statusOf(`${answer}-a`, says(refusal));
  const { digest } = registry.push('dev', 'two');
  await until('the write', async () => (await site.imageOf('api')).endsWith(digest));
  expect(await site.imageOf('api')).toBe(`${registry.name}:dev@${digest}`);
});
