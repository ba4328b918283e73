import { formatDuration } from '../../base/duration.ts';
import { sameJson } from '../../base/json.ts';
import { invalidArgument, Refusal } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import { rolloutFreezes } from '../../clients/kube/control-kinds.ts';
import { whole } from '../../clients/kube/resource.ts';
import { whoAmI } from '../../clients/kube/who-am-i.ts';
import type { RolloutFreeze } from '../../model/api/freeze.ts';
import { keyOf } from '../../model/api/objects.ts';
import { askedByAnnotation, attribution, endedByAnnotation, requesterOf } from '../../model/api/requesters.ts';
import * as landfall from '../../model/commands/landfall.ts';
import {
  describeReach,
  describeRestriction,
  describeStanding,
  freezeRestriction,
  hasEnded,
} from '../../model/gates/freeze.ts';
import { openSession } from '../session.ts';
import { plain, printResult } from '../views/print.ts';
import { type FreezeOptions, freezeName, freezeSpecOf, type Reach, reachOf } from './freeze-spec.ts';
import { freezesMeant } from './freezes-meant.ts';
import { controllerNamespaces, hasController, removeInOwnName } from './switches.ts';

/** A freeze of other namespaces would hold nothing from anywhere but the controller's own, and nobody would notice. */
async function openFor(flags: FreezeOptions, { namespaces }: Reach): Promise<{ api: KubeApi; namespace: string }> {
  const { api, namespace } = await openSession(flags);
  if (!namespaces || (await hasController(api, namespace))) return { api, namespace };
  const homes = await controllerNamespaces(api);
  const [only] = homes;
  if (only && homes.length === 1 && flags.namespace === undefined) return { api, namespace: only };
  const cause = `Only a freeze in the controller's namespace reaches others, and no controller keeps its Lease in ${namespace}.${only ? ` Look in ${listed(homes)}.` : ''}`;
  throw new Refusal({ reason: 'ControllerNotFound', cause, fix: "Name the controller's namespace with -n." });
}

function describeFreeze(freeze: RolloutFreeze, now: number): string {
  const { start, until, hotfixes, namespaces } = freeze.spec;
  const at = (time: string): string => `${time} (in ${formatDuration(Date.parse(time) - now)})`;
  const span = `${start ? `from ${at(start)} ` : ''}${until ? `until ${at(until)}` : 'with no end time'}`;
  const passing =
    hotfixes === 'Deny' ? 'Rollbacks and undos pass, and no hotfix' : 'Rollbacks, undos and hotfixes pass';
  const elsewhere = namespaces?.includes('*') ? '' : ' A rollout that moves a workload there counts as being there.';
  return `RolloutFreeze ${keyOf(freeze.metadata)} holds ${describeReach(freeze)} ${span}.${elsewhere} ${passing}.`;
}

export async function freeze(_args: [], flags: FreezeOptions): Promise<number> {
  const now = Date.now();
  const spec = freezeSpecOf(flags, now);
  const name = freezeName(flags, spec);
  const { api, namespace } = await openFor(flags, spec);
  const [present, by] = await Promise.all([api.get(whole(rolloutFreezes), { namespace, name }), whoAmI(api)]);
  const { [endedByAnnotation]: _stale, ...kept } = present?.metadata.annotations ?? {};
  const annotations = { ...kept, [askedByAnnotation]: attribution(by, spec) };
  const wanted = { metadata: { ...present?.metadata, namespace, name, annotations }, spec };
  const changed = !sameJson(present?.spec, spec);
  if (changed) await (present ? api.replace(rolloutFreezes, wanted) : api.create(rolloutFreezes, wanted));
  const replaced =
    present && changed && !hasEnded(present.spec, now)
      ? [
          `It replaces this: ${describeRestriction(freezeRestriction({ ...present, requester: requesterOf(present, 'spec') }))}`,
        ]
      : [];
  const lines = [
    `${describeFreeze(wanted, now)}${changed ? '' : ' Nothing was changed.'}`,
    ...replaced,
    ...(spec.namespaces ? [`It holds a CI job only if that may list rolloutfreezes in namespace ${namespace}.`] : []),
    `To end it: ${landfall.unfreeze(namespace, name)}`,
  ];
  printResult(flags, { namespace, name, changed, message: lines.join(' '), spec }, () => lines.map(plain));
  return 0;
}

export async function unfreeze([argument]: [string?], flags: FreezeOptions): Promise<number> {
  const now = Date.now();
  const reach = reachOf(flags);
  const name = argument?.replace(/^(freeze|rolloutfreezes?)(\.landfall\.dev)?\//, '');
  if (name !== undefined && reach.selector)
    throw invalidArgument('A name and -l both say which freeze to end.', 'Drop one of them.');
  const { api, namespace } = await openFor(flags, reach);
  const { items } = await api.list(rolloutFreezes, { namespace });
  const meant = freezesMeant(items, name, reach, now);
  for (const one of meant) await removeInOwnName(api, rolloutFreezes, one);
  const removed = meant.map(({ metadata }) => metadata.name);
  const left = items.filter((one) => !meant.includes(one) && !hasEnded(one.spec, now));
  const lines = [
    removed.length > 0
      ? `Removed RolloutFreeze ${listed(meant.map(({ metadata }) => keyOf(metadata)))}.`
      : `Namespace ${namespace} has no such freeze. Nothing was changed.`,
    ...left.map((one) => describeStanding(one, now)),
  ];
  const result = { namespace, removed, changed: removed.length > 0, message: lines.join(' ') };
  printResult(flags, result, () => lines.map(plain));
  return 0;
}
