import PQueue from 'p-queue';
import { groupBy, unique } from '../base/collections.ts';
import { orRefusal, type Problem, Refusal, refusedWith } from '../base/problem.ts';
import { listed } from '../base/text.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import { listWherePermitted } from '../clients/kube/discovery.ts';
import { imageRollouts, rolloutPolicies } from '../clients/kube/landfall-kinds.ts';
import { qualifiedName, type Resource } from '../clients/kube/resource.ts';
import type { Services } from '../clients/services.ts';
import { apiVersion } from '../model/api/fields.ts';
import { formatFindings } from '../model/api/findings.ts';
import { generatorOf, type WantedRollout } from '../model/api/generated.ts';
import { keyOf, type LabelSelector } from '../model/api/objects.ts';
import type { ImageRollout } from '../model/api/rollout.ts';
import type { RolloutPolicy } from '../model/api/rollout-policy.ts';
import type { RolloutStatus } from '../model/api/rollout-status.ts';
import { selects } from '../model/api/selector.ts';
import { titleOf } from '../model/follow/annotations.ts';
import { coversImage, policiesSelecting, policySetting } from '../model/follow/policies.ts';
import { proposedNames, proposePolicies } from '../model/follow/proposal.ts';
import { sameName, shortDigests, splitReference } from '../model/image/reference.ts';
import { hasTarget, overrules } from '../rollout/ownership.ts';
import { runToOutcome } from '../rollout/run.ts';
import type { FollowContext } from './context.ts';
import { deployersOf } from './deployers.ts';
import { usesOf } from './images.ts';
import { asTarget, followableKinds, isDeployer, type Subject, subjectOf } from './kinds.ts';
import { planFollowing } from './plan.ts';

/** `landfall init`: proposes policies for a namespace, and takes what they would generate through a dry run. */

export interface PreviewRequest {
  cluster: Cluster;
  services: Services;
  namespace: string;
  selector?: LabelSelector;
  follow: string;
  /** Patterns, as in a policy. */
  images?: string[];
  signal: AbortSignal;
}

export interface PreviewedObject {
  kind: string;
  name: string;
  rollout?: WantedRollout;
  status: RolloutStatus;
  problems: Problem[];
  /** The tool that it is written through. */
  tool?: 'Flux' | 'Argo CD';
}

export interface Preview {
  policies: RolloutPolicy[];
  objects: PreviewedObject[];
  /** What could not be seen, or was left out. */
  notes: string[];
}

/** Each holds watches of its own. */
const atOnce = 10;

async function listAll(
  { read }: Cluster,
  kinds: readonly Resource[],
  namespace: string,
): Promise<{ subjects: Subject[]; notes: string[] }> {
  const listings = await Promise.all(
    kinds.map(async (resource) => ({ resource, objects: await orRefusal(read.list(resource, namespace)) })),
  );
  const subjects = listings.flatMap(({ resource, objects }) => {
    if (objects instanceof Refusal && !refusedWith(objects, 'Forbidden')) throw objects;
    return objects instanceof Refusal ? [] : objects.map((object) => subjectOf(resource, object));
  });
  const unlisted = listings
    .filter(({ objects }) => objects instanceof Refusal)
    .map(({ resource }) => qualifiedName(resource));
  return {
    subjects,
    notes:
      unlisted.length > 0 ? [`No right to list ${listed(unlisted, 5)}: a policy may select more than is shown.`] : [],
  };
}

/** Only for the images that no policy of another name speaks for. */
async function propose(
  context: FollowContext,
  request: PreviewRequest,
  subjects: readonly Subject[],
): Promise<Pick<Preview, 'policies' | 'notes'>> {
  const { namespace, selector, follow } = request;
  const asked = { metadata: { name: '' }, spec: { images: request.images } };
  const [images, otherImages]: [string[], string[]] = [[], []];
  for (const subject of subjects.filter(({ kind }) => kind !== 'Kustomization')) {
    const uses = await orRefusal(usesOf(context, subject));
    const present = policiesSelecting(context.policiesIn(namespace), subject.object);
    for (const { image } of uses instanceof Refusal ? [] : uses)
      (coversImage(asked, image) && !policySetting(present, image) ? images : otherImages).push(image);
  }
  const isFree = (image: string): boolean => !otherImages.some((other) => sameName(other, image));
  const free = unique(images).filter(isFree);
  const bare = free.filter((image) => !splitReference(image).tag && splitReference(image).digest).map(shortDigests);
  const shared = unique(images.filter((image) => !isFree(image)).map((image) => splitReference(image).name));
  const notes = [
    bare.length > 0 && `A digest alone has no tag to follow: ${listed(bare)}.`,
    shared.length > 0 &&
      `Left out, as a policy already covers it in other objects: ${listed(shared)}. Choose the rest with -l.`,
  ].filter((note) => note !== false);
  return {
    policies: proposePolicies({
      namespace,
      names: proposedNames(selector, request.images),
      selector,
      follow,
      images: free,
      otherImages,
    }),
    notes,
  };
}

async function toolOf(context: FollowContext, subject: Subject): Promise<PreviewedObject['tool']> {
  if (isDeployer(subject.resource)) return subject.kind === 'Application' ? 'Argo CD' : 'Flux';
  return (await deployersOf(context, subject)).marked?.tool;
}

async function previewObject(
  context: FollowContext,
  { signal, namespace }: PreviewRequest,
  subject: Subject,
): Promise<PreviewedObject> {
  const named = { kind: subject.kind, name: subject.object.metadata.name };
  const plan = await orRefusal(planFollowing(context, subject));
  if (plan instanceof Refusal)
    return { ...named, status: {}, problems: refusedWith(plan, 'ImageNotInTarget') ? [] : [plan.problem] };
  const { rollout, problems } = plan;
  if (!rollout) return { ...named, status: {}, problems };
  const request = {
    namespace,
    spec: { ...rollout.spec, dryRun: true },
    controls: { findings: rollout.findings && formatFindings(rollout.findings) },
    // So that its fixes are those of the generated rollout.
    owner: { apiVersion, kind: imageRollouts.kind, name: rollout.name, uid: '' },
  };
  const status = await runToOutcome(request, { api: context.cluster.api, services: context.services, signal });
  return { ...named, rollout, status, problems, tool: await toolOf(context, subject) };
}

function overruledNotes(subjects: readonly Subject[], overruling: readonly ImageRollout[]): string[] {
  return [...groupBy(overruling, generatorOf)].flatMap(([tool, rollouts]) => {
    const taken = subjects.filter((subject) => rollouts.some((rollout) => hasTarget(rollout, asTarget(subject))));
    const names = listed(taken.map(titleOf), 5);
    if (taken.length === 0) return [];
    if (!tool) return `Left out, as a rollout of your own wins over a policy: ${names}.`;
    return `For now, --compat ${tool} moves ${names}. The dry run shows what follows once those settings are gone. A policy carries none of them, such as approvals; landfall import -A does.`;
  });
}

export async function previewFollowing(request: PreviewRequest): Promise<Preview> {
  const { cluster, services, namespace, selector } = request;
  const kinds = await followableKinds(cluster.api, services);
  // What deploys an object may have its policy or its rollout in another namespace.
  const [{ subjects: all, notes }, stored, rollouts] = await Promise.all([
    listAll(cluster, kinds, namespace),
    listWherePermitted(cluster.api, rolloutPolicies, namespace),
    listWherePermitted(cluster.api, imageRollouts, namespace),
  ]);
  const subjects = all.filter(({ object }) => selects(selector, object.metadata.labels));
  const isReplaced = ({ metadata }: RolloutPolicy): boolean =>
    metadata.namespace === namespace && proposedNames(selector, request.images).includes(metadata.name);
  const overruling = rollouts.filter((rollout) => overrules(rollout, 'follow'));
  const contextWith = (policies: readonly RolloutPolicy[]): FollowContext => ({
    ...{ cluster, services, kinds },
    policiesIn: (wanted) => policies.filter(({ metadata }) => metadata.namespace === wanted),
    // Who is moving over needs to see what happens once the other tool's settings are gone.
    otherRolloutsIn: (wanted) => overruling.filter((one) => one.metadata.namespace === wanted && !generatorOf(one)),
  });
  const { policies, notes: leftOut } = await propose(
    contextWith(stored.filter((policy) => !isReplaced(policy))),
    request,
    subjects,
  );
  const kept = stored.filter(({ metadata }) => !policies.some((policy) => keyOf(policy.metadata) === keyOf(metadata)));
  const context = contextWith([...kept, ...policies]);
  const objects = await new PQueue({ concurrency: atOnce }).addAll(
    subjects.map((subject) => () => previewObject(context, request, subject)),
  );
  return {
    policies,
    notes: [...notes, ...leftOut, ...overruledNotes(subjects, overruling)],
    objects: objects.filter(({ rollout, problems }) => rollout || problems.length > 0),
  };
}
