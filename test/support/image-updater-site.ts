import { until } from '../../sandbox/exec.ts';
import { ArgoCd } from './argocd/index.ts';
import { installCrds } from './crds.ts';
import { annotations } from './image-updater.ts';
import { pasted } from './paste.ts';

let installing: Promise<void> | undefined;

/** An Argo CD, and the steps that the tests of `--compat image-updater` share. */
export async function updaterSite(site) {
  installing ??= installCrds(site.sandbox, '--compat', 'image-updater');
  const [argo] = await Promise.all([ArgoCd.start(site), installing]);
  const events = async (name: string) =>
    (await site.list('Event')).filter(
      ({ involvedObject, source }) =>
        source?.component === 'landfall' && involvedObject.kind === 'Application' && involvedObject.name === name,
    );
  return {
    argo,
    events,
    app: (name: string, source, settings, { labels = undefined, ...spec } = {}) =>
      argo.application(name, source, { metadata: { annotations: annotations(settings), labels }, ...spec }),
    controller: (args = [], env = {}) =>
      site.controller({ compat: ['image-updater'], args: ['--interval', '1s', ...args], env }),
    /** The status of the Application's generated rollout, once it has this phase or reason, or passes this check. */
    statusOf: (name: string, check) =>
      site.statusOf(
        `${name}-image-updater`,
        typeof check === 'string' ? ({ phase, reason }) => [phase, reason].includes(check) : check,
      ),
    event: (name: string, reason: string) =>
      until(`${reason} on ${name}`, async () => (await events(name)).find((event) => event.reason === reason)),
    paste: (fix: string) => pasted(site, fix),
  };
}
