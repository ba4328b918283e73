import { unique } from '../../base/collections.ts';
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
import { coveringFreezes, labelsOf, type Subject } from './covering-freezes.ts';
import { freezeGate } from './freeze.ts';

/** Freezes as a command meets them: with its user's rights, and no controller to ask. */

export interface CommandFreezes {
  api: KubeApi;
  /** The controller's namespace, whose freezes may reach others. A Lease is no proof of it, as a tenant can make one. */
  home: string;
  /** The reason, where the write is a hotfix. */
  hotfix?: string;
  /** Told each text once. */
  warn(text: string): void;
}

/** Those that the user may list. A refusal in the namespace itself is told, and any other fault is thrown. */
async function readableFreezes(
  { api, home, warn }: Omit<CommandFreezes, 'hotfix'>,
  namespace: string,
): Promise<RolloutFreeze[]> {
  const listIn = async (scope: string | undefined): Promise<RolloutFreeze[]> =>
    (await unlessStatus(api.list(rolloutFreezes, { namespace: scope }), 404))?.items ?? [];
  const everywhere = await unlessStatus(listIn(undefined), 403);
  if (everywhere) return everywhere;
  const lists = unique([namespace, home]).map((scope) =>
    listIn(scope).catch(async (error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      // RBAC refuses a kind that is not installed, too.
      if (scope === namespace && (await serves(api, rolloutFreezes)))
        warn(`Freezes in namespace ${scope} cannot be read, so none holds this command. ${error.problem.fix}`);
      return [];
    }),
  );
  return (await Promise.all(lists)).flat();
}

/** A command keeps no status, so an Event on the target is the record. */
async function recordHotfix(
  { api, hotfix = '', warn }: CommandFreezes,
  pass: Pass,
  passed: Restriction[],
): Promise<void> {
  const { namespace, spec } = pass.request;
  const [by, freezes] = [await whoAmI(api), listed(passed.map(keyOf))];
  const message = `Hotfix of ${titleOfTarget(spec.target)} past RolloutFreeze ${freezes}, asked by ${by}: ${sentence(hotfix)}`;
  const { resource } = pass.ports.target;
  const about =
    resource && spec.target.name
      ? { ...resource, namespace, name: pass.ports.target.name ?? spec.target.name, uid: pass.observation.uid }
      : { ...rolloutFreezes, namespace, name: passed[0]?.name ?? '' };
  const name = `${about.name.slice(0, 200)}.hotfix-${Date.now()}`;
  const event = eventAbout(about, name, { type: 'Normal', reason: 'HotfixRequested', message });
  const failure = await orRefusal(api.create(events, event));
  warn(failure instanceof Refusal ? `${message} No Event records it. ${failure.problem.cause}` : message);
}

/** One that would reach the namespace, if its own were the controller's. */
function foreignFreeze(freezes: RolloutFreeze[], { namespace, home, now }: Subject): RolloutFreeze | undefined {
  return freezes.find(
    (freeze) =>
      isInForce(freeze.spec, now) &&
      reaches(freeze, namespace, freeze.metadata.namespace) &&
      !reaches(freeze, namespace, home),
  );
}

export function commandFreezeGate(given: CommandFreezes, namespace: string): Gate {
  const told = new Set<string>();
  const warn = (text: string): void => {
    if (!told.has(text)) given.warn(text);
    told.add(text);
  };
  const options = { ...given, warn };
  const { home, hotfix } = options;
  const listing = new SharedRead(() => readableFreezes(options, namespace));
  let recording: Promise<void> | undefined;
  const covering = async (pass: Pass, isFresh: boolean): Promise<Restriction[]> => {
    const { request, ports } = pass;
    const freezes = await listing.get(isFresh ? 0 : second);
    const subject = { namespace: request.namespace, home, now: ports.now(), labels: () => labelsOf(request, ports) };
    const foreign = foreignFreeze(freezes, subject)?.metadata;
    if (foreign) {
      const advice = `If the controller runs in ${foreign.namespace}, pass --controller-namespace ${foreign.namespace}.`;
      warn(`RolloutFreeze ${keyOf(foreign)} names this namespace, and does not hold this command. ${advice}`);
    }
    const found = await coveringFreezes(freezes, subject);
    const isPassing = hotfix !== undefined && found.length > 0 && found.every(({ allowsHotfixes }) => allowsHotfixes);
    if (isFresh && isPassing) recording ??= recordHotfix(options, pass, found);
    await recording;
    return found;
  };
  return freezeGate({ covering, isHotfix: () => hotfix !== undefined });
}
