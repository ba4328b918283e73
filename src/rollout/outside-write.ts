import { type Problem, Refusal } from '../base/problem.ts';
import type { Resource } from '../clients/kube/resource.ts';
import type { Lookup } from '../clients/registry/lookup.ts';
import type { ImageSpec } from '../model/api/rollout-spec.ts';
import { parseReference } from '../model/image/reference.ts';
import type { Target } from '../ports/target.ts';
import { assemblePorts, type Environment, portsToObserve } from './assemble.ts';
import { PassInProgress } from './pass.ts';
import type { DesiredImage, Pass, RolloutRequest } from './ports.ts';
import { changeOf, movesFor } from './sources.ts';
import type { Hold } from './state.ts';
import { observeTarget } from './steps/observe.ts';
import { preflight } from './steps/preflight.ts';

/** Checks a write that the controller makes outside any rollout, such as the commit of Flux's image automation. */

export interface OutsideMove {
  spec: ImageSpec;
  /** The place in the target. */
  sourceId: string;
  /** Looked up where it is not given. */
  digest?: string;
  /** In place of the lookup with the pods' logins. */
  lookup?: Lookup;
}

export interface OutsideWrite {
  request: RolloutRequest;
  move?: OutsideMove;
  /** The kind of a target that states no image and has no pods. Only the gates apply to it. */
  imagelessKind?: Resource;
}

export interface WriteCheck {
  hold?: Hold;
  warnings: Problem[];
  /** Asks the gates again, past every cache, at the moment of the write. */
  recheck(): Promise<Hold | undefined>;
}

export async function firstHold(asks: Promise<Hold | undefined>[]): Promise<Hold | undefined> {
  return (await Promise.all(asks)).find(Boolean);
}

function imagelessTarget(resource: Resource, uid: string): Target {
  return {
    resource,
    observe: async (cluster) => ({ uid, sources: [], workloads: [], cluster }),
    async planLive() {
      const cause = `The kind ${resource.kind} states no image.`;
      throw new Refusal({ reason: 'ImageNotInTarget', cause, fix: 'Name a workload.' });
    },
  };
}

async function desiredImage(opened: PassInProgress, pass: Pass, move: OutsideMove): Promise<DesiredImage> {
  const { spec, sourceId, digest } = move;
  const reference = parseReference(spec.image);
  // A mirror may open only to the nodes, and then one of them decides.
  const found =
    digest ??
    (await pass
      .lookup({ isFresh: true })
      .resolve(reference)
      .catch((error: unknown) => opened.refusalFor(error)));
  return {
    spec,
    sources: pass.observation.sources.filter(({ id }) => id === sourceId),
    version: { image: spec.image, tag: reference.tag, digest: typeof found === 'string' ? found : undefined },
    unresolved: found instanceof Refusal ? found.problem : undefined,
  };
}

/** Runs preflight, which throws what it refuses, and those of the driver's gates that hold any writer. It stores nothing. */
export async function checkOutsideWrite(
  { request, move, imagelessKind }: OutsideWrite,
  driver: Pick<Environment, 'cluster' | 'services' | 'puller' | 'gates'>,
): Promise<WriteCheck> {
  const gates = driver.gates?.filter(({ holdsAnyWriter }) => holdsAnyWriter) ?? [];
  const environment = { ...driver, gates, save: async () => undefined };
  const opened = new PassInProgress(request, {});
  await opened.open(
    imagelessKind
      ? portsToObserve(imagelessTarget(imagelessKind, request.owner?.uid ?? ''), environment)
      : assemblePorts({ ...request, observeOnly: true }, environment),
  );
  opened.facts.target = await observeTarget(opened, false);
  const lookup = move?.lookup;
  const pass = { ...opened.seeing(opened.observation), ...(lookup && { lookup: () => lookup }) };
  const images = move ? [await desiredImage(opened, pass, move)] : [];
  const moves = movesFor(images).filter(({ from, to }) => from !== to);
  const warnings: Problem[] = [];
  const trial = move && (await preflight(pass, images, moves, warnings, false));
  const gated = await firstHold(gates.map((gate) => gate.check(pass, moves)));
  const attempt = { changes: moves.map(changeOf) };
  return {
    hold: trial ?? gated,
    warnings,
    recheck: () => firstHold(gates.flatMap((gate) => gate.recheck?.(pass, attempt) ?? [])),
  };
}
