import { second } from '../../base/duration.ts';
import { orRefusal, type Problem, Refusal, refusedWith } from '../../base/problem.ts';
import type { Cluster } from '../../clients/kube/cluster.ts';
import { loginFault } from '../../clients/logins/login-fault.ts';
import { pullSecretsToJudge } from '../../clients/logins/pull-secrets.ts';
import { lookupFor } from '../../clients/lookups.ts';
import { expandStreamName, streamOfRepository } from '../../clients/openshift/image-streams.ts';
import type { Services } from '../../clients/services.ts';
import type { ImageSpec } from '../../model/api/rollout-spec.ts';
import type { RolloutStatus } from '../../model/api/rollout-status.ts';
import { isRejected } from '../../model/api/versions.ts';
import { type Slot, slotId, slotsOf } from '../../model/diagnose/workload.ts';
import {
  joinReference,
  parseReference,
  sameImage,
  splitReference,
  withoutDigest,
} from '../../model/image/reference.ts';
import type { Component } from './components.ts';
import { loginWait } from './login-wait.ts';

export interface ImageContext {
  cluster: Cluster;
  services: Services;
  namespace: string;
  component: Component;
  state: RolloutStatus;
  /** The workload's slots, if it exists. */
  live: Slot[];
}

/** A push just before a change of version must count, so a shared answer may be no older than this. */
const freshMs = 2 * second;

function digestUnder(asked: string, image = ''): string | undefined {
  const pinned = splitReference(image);
  return pinned.tag && sameImage(withoutDigest(image), asked) ? pinned.digest : undefined;
}

/** The digest that the tag was given when this version was first written. */
function earlierPin({ state, live }: ImageContext, id: string, asked: string): string | undefined {
  const written = state.images?.find(({ name }) => name === id)?.written?.image;
  return digestUnder(asked, written ?? live.find((slot) => slotId(slot) === id)?.image);
}

/** The digest that the tag had, if that was taken back. */
function rejectedPin({ state }: ImageContext, id: string, asked: string): string | undefined {
  const status = state.images?.find(({ name }) => name === id);
  const digest = digestUnder(asked, status?.wanted?.image);
  return isRejected(status, { image: asked, digest }) ? digest : undefined;
}

async function loginProblem({ cluster, namespace, component }: ImageContext, image: string): Promise<Problem> {
  const identity = component.template.spec;
  const secrets = await pullSecretsToJudge(cluster, namespace, identity);
  const facts = { image, namespace, identity, secrets, pods: "the app's pods", list: 'spec.imagePullSecrets' };
  const { kind, problem } = loginFault(facts);
  const { reason, cause, fix } = problem;
  // No login has seen the repository, and a registry refuses one that it lacks in the same words.
  if (kind === 'refused')
    return { reason, cause: `${cause} The repository may not exist.`, fix: `Check the image's name. ${fix}` };
  if (reason !== 'PullSecretMissing') return problem;
  const hint = kind === 'none' ? 'Where only nodes hold the login, set pin: false. ' : '';
  return { reason, cause: `${cause} No pod is made until one works.`, fix: hint + fix };
}

async function imageSpecFor(context: ImageContext, slot: Slot, isMain: boolean): Promise<ImageSpec> {
  const { cluster, services, namespace, component } = context;
  const home = { cluster, namespace, actor: services.actor };
  const stream = isMain ? await expandStreamName(home, slot.image) : undefined;
  const { name, tag, digest } = splitReference(stream?.image ?? slot.image);
  const asked = joinReference({ name, tag: tag ?? (digest ? undefined : 'latest'), digest });
  const reference = parseReference(asked);
  const spec = { name: slotId(slot), image: asked, pin: component.pin, at: { containers: [slotId(slot)] } };
  if (digest || component.pin === false || stream || (await streamOfRepository(home, reference))) return spec;
  const follows = component.follow && isMain;
  const earlier = earlierPin(context, spec.name, asked);
  if (earlier) return follows ? spec : { ...spec, image: `${asked}@${earlier}` };
  const pods = [{ cluster, namespace, identity: component.template.spec }];
  const lookup = lookupFor(services, { home, pods, maxAgeMs: freshMs });
  const digestOf = (patienceMs?: number): Promise<string> => lookup.digestOf(reference, tag ?? 'latest', patienceMs);
  const answer = await orRefusal(digestOf(loginWait(context.state, Date.now())?.refusalMs));
  // The tag is watched for a mended push. That it is deleted, or cannot be asked for, undoes no rollback.
  const rejected = answer instanceof Refusal && rejectedPin(context, spec.name, asked);
  if (rejected) return { ...spec, image: `${asked}@${rejected}` };
  if (refusedWith(answer, 'RegistryDenied')) throw new Refusal(await loginProblem(context, asked));
  const found = await digestOf();
  return follows ? spec : { ...spec, image: `${asked}@${found}` };
}

/** What the pipeline is asked for: a tag where pushes are followed, else the digest that the tag first had. */
export function imageSpecsFor(context: ImageContext): Promise<ImageSpec[]> {
  const slots = slotsOf(context.component.template.spec);
  return Promise.all(slots.map((slot, position) => imageSpecFor(context, slot, position === 0)));
}
