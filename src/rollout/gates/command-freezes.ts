import { getOrCreate, unique } from '../../base/collections.ts';
import { second } from '../../base/duration.ts';
import { orRefusal, Refusal } from '../../base/problem.ts';
import { SharedRead } from '../../base/shared-read.ts';
import { listed, sentence } from '../../base/text.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import { events } from '../../clients/kube/builtin.ts';
import { rolloutFreezes } from '../../clients/kube/control-kinds.ts';
import { serves } from '../../clients/kube/discovery.ts';
import { hasStatus, unlessStatus } from '../../clients/kube/errors.ts';
import { eventAbout } from '../../clients/kube/events.ts';
import { whoAmI } from '../../clients/kube/who-am-i.ts';
import type { Restriction } from '../../model/api/control-status.ts';
import type { RolloutFreeze } from '../../model/api/freeze.ts';
import { keyOf } from '../../model/api/objects.ts';
import { titleOfTarget } from '../../model/api/target.ts';
import { isInForce, reaches } from '../../model/gates/freeze.ts';
import type { Gate, Pass } from '../ports.ts';
import { coveringFreezes, namespacesOf, type Subject } from './covering-freezes.ts';
import { freezeGate } from './freeze.ts';
import { type Footprint, placesOf, targetObjects } from './freeze-places.ts';

/** Freezes as a command meets them: with its user's rights, and no controller to ask. */

export interface CommandFreezes {
  api: KubeApi;
  /** The controller's namespace, whose freezes may reach others. A Lease is no proof of it, as a tenant can make one. */
  home: string;
  /** The flag that names it. */
  homeFlag: string;
  /** Set for a command that has no `--hotfix`. */
  lacksHotfixes?: boolean;
  /** The reason, where the write is a hotfix. */
  hotfix?: string;
  /** Told each text once. */
  warn(text: string): void;
}

function unreadWarning({ home, homeFlag }: CommandFreezes, namespace: string, fix: string): string {
  const unread = `Freezes in namespace ${namespace} cannot be read, so none of them holds this command.`;
  if (namespace !== home) return `${unread} ${fix}`;
  return `${unread} The controller's freezes of several namespaces are looked for there; if it runs elsewhere, pass ${homeFlag}. ${fix}`;
}

/** Reads the freezes that the user may list. A refusal is told, and any other fault is thrown. */
function freezeReader(options: CommandFreezes): (namespaces: string[], maxAgeMs: number) => Promise<RolloutFreeze[]> {
  const { api, home, warn } = options;
  const listIn = async (namespace: string | undefined): Promise<RolloutFreeze[]> =>
    (await unlessStatus(api.list(rolloutFreezes, { namespace }), 404))?.items ?? [];
  const listOrWarn = (namespace: string): Promise<RolloutFreeze[]> =>
    listIn(namespace).catch(async (error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      // RBAC refuses a kind that is not installed, too.
      if (await serves(api, rolloutFreezes)) warn(unreadWarning(options, namespace, error.problem.fix));
      return [];
    });
  const everywhere = new SharedRead(() => unlessStatus(listIn(undefined), 403));
  const listings = new Map<string, SharedRead<RolloutFreeze[]>>();
  return async (namespaces, maxAgeMs) => {
    const all = await everywhere.get(maxAgeMs);
    if (all) return all;
    const lists = unique([...namespaces, home]).map((namespace) =>
      getOrCreate(listings, namespace, () => new SharedRead(() => listOrWarn(namespace))).get(maxAgeMs),
    );
    return (await Promise.all(lists)).flat();
  };
}

/** A command keeps no status, so an Event on the target, or on a group's first member, is the record. */
async function recordHotfix(
  { api, hotfix = '', warn }: CommandFreezes,
  pass: Pass,
  passed: Restriction[],
): Promise<void> {
  const { namespace, spec } = pass.request;
  const [by, freezes] = [await whoAmI(api), listed(passed.map(keyOf))];
  const message = `Hotfix of ${titleOfTarget(spec.target)} past RolloutFreeze ${freezes}, asked by ${by}: ${sentence(hotfix)}`;
  const [first] = await targetObjects(pass.request, pass.ports);
  if (!first) return warn(`${message} No Event records it, as the target is gone.`);
  const { name, uid } = first.object.metadata;
  const about = { ...first.resource, namespace, name, uid };
  const eventName = `${name.slice(0, 200)}.hotfix-${Date.now()}`;
  const event = eventAbout(about, eventName, { type: 'Normal', reason: 'HotfixRequested', message });
  const failure = await orRefusal(api.create(events, event));
  warn(failure instanceof Refusal ? `${message} No Event records it. ${failure.problem.cause}` : message);
}

/** One that would cover the rollout's namespaces, if its own were the controller's. */
function foreignFreeze(freezes: RolloutFreeze[], { places, home, now }: Subject): RolloutFreeze | undefined {
  const namespaces = namespacesOf(places);
  const reachesFrom = (freeze: RolloutFreeze, from: string | undefined): boolean =>
    namespaces.some((namespace) => reaches(freeze, namespace, from));
  return freezes.find(
    (freeze) =>
      isInForce(freeze.spec, now) && reachesFrom(freeze, freeze.metadata.namespace) && !reachesFrom(freeze, home),
  );
}

export function commandFreezeGate(given: CommandFreezes): Gate {
  const told = new Set<string>();
  const warn = (text: string): void => {
    if (!told.has(text)) given.warn(text);
    told.add(text);
  };
  const options = { ...given, warn };
  const { home, homeFlag, hotfix, lacksHotfixes } = options;
  const read = freezeReader(options);
  const covering = async ({ ports }: Pass, footprint: Footprint, isFresh: boolean): Promise<Restriction[]> => {
    const places = placesOf(footprint);
    const freezes = await read(namespacesOf(places), isFresh ? 0 : second);
    const subject = { places, home, now: ports.now() };
    const foreign = foreignFreeze(freezes, subject)?.metadata;
    if (foreign) {
      const advice = `If the controller runs in ${foreign.namespace}, pass ${homeFlag} ${foreign.namespace}.`;
      warn(`RolloutFreeze ${keyOf(foreign)} names this namespace, and does not hold this command. ${advice}`);
    }
    return coveringFreezes(freezes, subject);
  };
  let recording: Promise<void> | undefined;
  const onHotfix = (pass: Pass, passed: Restriction[]): Promise<void> => {
    recording ??= recordHotfix(options, pass, passed);
    return recording;
  };
  return freezeGate({ covering, isHotfix: () => hotfix !== undefined, onHotfix, lacksHotfixes });
}
