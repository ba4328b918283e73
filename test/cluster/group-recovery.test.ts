import { expect } from 'vitest';
import { exec } from '../../sandbox/exec.ts';
import { toolPath } from '../../sandbox/tools/install.ts';
import { realTest } from '../support/cluster.ts';
import { groupRollout, idleMember, imagesOf, inShop, member } from '../support/groups.ts';
import { jobLog, pushRelease } from '../support/releases.ts';
import { reached } from '../support/rollouts.ts';

realTest(
  'a group goes back whole, takes a mended release, and stays where it is for a broken newcomer',
  async ({ site }) => {
    const log = await jobLog(site);
    const push = (name, tag, version = tag, options = {}) =>
      pushRelease(site, site.image(`${name}:${tag}`), version, options);
    const [api, web] = await Promise.all(['api', 'web'].map((name) => push(name, '1.0.0', `${name}-one`)));
    // A template with no tag, and an image that no pod runs.
    await site.create(
      inShop(log.cronJob('a-smoke', site.image('api'), 'smoke')),
      idleMember('web', site.image('web:1.0.0')),
    );
    await site.run(member('api', api.pinned));
    const images = ['api', 'web'].map((name) => ({ name, image: site.image(name), select: { bump: 'minor' } }));
    const checks = [{ name: 'smoke', job: { fromCronJob: 'a-smoke' } }];
    const [bad, webTwo] = await Promise.all([
      push('api', '1.1.0', 'bad', { smoke: 'exit 1' }),
      push('web', '1.1.0', 'web-two'),
    ]);
    await site.create(groupRollout('shop', {}, { images, sameTag: true, verify: { onFailure: 'RollBack', checks } }));
    await site.controller({ enable: ['jobs'] });
    await site.statusOf('shop', ({ phase, reason }) => phase === 'RolledBack' && reason === 'CheckFailed');
    expect(await imagesOf(site, 'api', 'web')).toEqual([api.pinned, web.pinned]);

    // Only api is mended, and web is the same bytes under the new tag.
    const mended = await push('api', '1.1.1', 'mended');
    await exec(toolPath('crane'), ['tag', site.image('web:1.1.0'), '1.1.1']);
    const verified = await site.statusOf('shop', reached('Verified', mended.digest));
    expect(await imagesOf(site, 'api', 'web')).toEqual([mended.pinned, `${site.image('web:1.1.1')}@${webTwo.digest}`]);
    expect(verified.images.map(({ rejected }) => rejected)).toEqual([[bad.digest], undefined]);

    await site.create(member('late', api.pinned, { main: { command: ['sh', '-c', 'exit 1'] } }));
    const failed = await site.statusOf('shop', 'Failed');
    expect(failed.cause).toMatch(/^It is not rolled back, as the other members/);
    expect(await imagesOf(site, 'api', 'late')).toEqual([mended.pinned, mended.pinned]);
  },
);
