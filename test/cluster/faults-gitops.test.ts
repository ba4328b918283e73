// A write that a deployer delivers, and its rollback, are made once, wherever the controller is killed.
import { expect } from 'vitest';
import { ArgoCd, kustomizeFiles } from '../support/argocd/index.ts';
import { realTest } from '../support/cluster.ts';
import { bothSidesOf, Crashes } from '../support/crashes.ts';
import { gitFaults } from '../support/git-faults.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { reached } from '../support/rollouts.ts';

const application = { kind: 'Application', name: 'api' };
const ways = [
  { way: 'Git for a Deployment', inGit: true, writes: ['the push'] },
  {
    way: 'Git for an Application',
    target: application,
    inGit: true,
    writes: ['the push', 'asking for a refresh'],
  },
  { way: 'an Application', target: application, inGit: false, writes: ['PATCH applications'] },
];

/** A Verified rollout of a Deployment that Argo CD deploys from Git. */
async function verifiedRollout(site, { target, inGit }) {
  const [argo, crashes, image] = [await ArgoCd.start(site), new Crashes(site), site.image('api:dev')];
  const first = await site.push(image, 'one');
  const files = kustomizeFiles('api', [deployment('api', first.pinned)]);
  const { origin, served, url, source } = await argo.repository(files);
  await argo.deploy(argo.application('api', source('api')));
  // Landfall asks for a refresh only where the Application is its target. Otherwise the server's webhook would.
  const faults = gitFaults(served, crashes, () => target || argo.refresh('api').catch(() => undefined));
  const git = target ? {} : { repository: url, path: 'api', secretRef: { name: `repo-${served.port}` } };
  const spec = { verify: { onFailure: 'RollBack' }, ...(target && { target }), ...(inGit && { git }) };
  await site.create(imageRollout('api', image, spec));
  await crashes.start(['argocd']);
  await site.statusOf('api', reached('Verified', first.digest));

  /** The image that each commit after the first one adds. */
  const committed = () =>
    origin
      .git('rev-list', '--reverse', '--min-parents=1', 'main')
      .split('\n')
      .filter(Boolean)
      .map((commit) => /^\+.*(sha256:\w+)/m.exec(origin.git('show', '--format=', commit))?.[1]);
  const patched = () => (crashes.witness.writes.api ?? []).map((written) => written.split('@')[1]);
  return { crashes, faults, image, first, origin, written: () => ({ committed: committed(), patched: patched() }) };
}

realTest.for(ways)('a write to $way, and its rollback, survive a kill at each point', async (way, { site }) => {
  const { crashes, faults, image, first, origin, written } = await verifiedRollout(site, way);
  const onceEach = (...images) => {
    const digests = images.map(({ digest }) => digest);
    return way.inGit ? { committed: digests, patched: [] } : { committed: [], patched: digests };
  };

  crashes.arm();
  const good = await site.push(image, 'two');
  await site.statusOf('api', reached('Verified', good.digest));
  expect([written(), await site.versions('api')]).toEqual([onceEach(good), ['two']]);
  const saves = ['saving write Progressing', 'saving verify Verified'];
  expect(crashes.killedAt).toEqual(expect.arrayContaining(bothSidesOf(...way.writes, ...saves)));

  // The bad image's push lands with no answer. The kills begin again when it fails.
  crashes.arm((point) => point.includes('rollback') || crashes.killedAt.length > 0);
  faults.loseAnswer = way.inGit;
  const bad = await site.push(image, 'bad', { script: 'exit 1' });
  const { attempt, images } = await site.statusOf('api', reached('RolledBack', good.digest));

  expect([written(), await site.versions('api')]).toEqual([onceEach(good, bad, good), ['two']]);
  expect([images[0].rejected, faults.lostAnswers]).toEqual([[bad.digest], Number(way.inGit)]);
  expect(attempt.commit).toBe(way.inGit ? origin.tip() : undefined);
  const rollbackSaves = ['saving rollback write Progressing', 'saving rollback verify RolledBack'];
  expect(crashes.killedAt).toEqual(expect.arrayContaining(bothSidesOf(...way.writes, ...rollbackSaves)));
  expect(crashes.witness).toMatchObject({
    verdicts: [`api Verified ${first.pinned}`, `api Verified ${good.pinned}`, `api RolledBack ${good.pinned}`],
    falseVerdicts: [],
  });
});
