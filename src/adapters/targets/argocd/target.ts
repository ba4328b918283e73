import { ifAvailable, orRefusal, type Problem, Refusal } from '../../../base/problem.ts';
import { applications, type ManagedResource, titleOf } from '../../../clients/argocd/application.ts';
import { type DestinationRequest, openDestination } from '../../../clients/argocd/destination.ts';
import { findInstallation } from '../../../clients/argocd/installation.ts';
import { type Capabilities, capabilitiesOf } from '../../../clients/kube/capabilities.ts';
import type { Cluster } from '../../../clients/kube/cluster.ts';
import { isWaived } from '../../../model/api/waivers.ts';
import * as landfall from '../../../model/commands/landfall.ts';
import { nameOf } from '../../../model/diagnose/workload.ts';
import type { GitAwareTarget } from '../../../ports/git.ts';
import type { Observation, Target, TargetContext } from '../../../ports/target.ts';
import { requireObject } from '../missing.ts';
import type { ApplicationContext } from './checkouts.ts';
import { type CustomReader, type DeployedReading, readDeployed } from './deployed.ts';
import { readDesired } from './desired.ts';
import { applicationGitOptions, ownRemote } from './git-options.ts';
import { planLive } from './live-plan.ts';
import { type ImagePlace, isImageOf, objectKey, placesOf } from './places.ts';
import { checkPreviousImages } from './previous-images.ts';
import { syncLag } from './sync.ts';

function isWanted({ spec }: TargetContext, place: ImagePlace): boolean {
  return spec.images.some(
    (image) =>
      ((image.at && place.isAt(image.at)) ?? (!image.image || isImageOf(image, place.image))) ||
      (image.fallback && place.isAt(image.fallback)),
  );
}

/** An image of the rollout's that cannot be followed to a pod. */
function blindSpot({ unread }: DeployedReading, wanted: readonly ImagePlace[]): Problem | undefined {
  for (const { object, loose, id } of wanted) {
    if (loose) {
      const cause = `No container has ${id} as its image, so no pod can confirm it.`;
      return {
        reason: 'DigestUnknown',
        cause,
        fix: `Check the pods that are made from it: ${landfall.check(undefined)}`,
      };
    }
    const problem = object && unread.get(objectKey(object))?.problem;
    if (!object || !problem) continue;
    const cause = `The pods of ${nameOf(object)} cannot be found. ${problem.cause}`;
    return { reason: 'DigestUnknown', cause, fix: problem.fix };
  }
  return undefined;
}

/** Renders that are compared must see the same cluster, so one answer, or the lack of one, serves a whole pass. */
function capabilitiesOnce(request: DestinationRequest): ApplicationContext['capabilities'] {
  let answer: Promise<Capabilities | undefined> | undefined;
  return () => {
    answer ??= ifAvailable(openDestination(request).then(({ cluster }) => capabilitiesOf(cluster.api)));
    return answer;
  };
}

async function observe(
  context: TargetContext,
  appContext: ApplicationContext,
  home: Cluster,
  readCustom: CustomReader,
): Promise<Observation> {
  const { app } = appContext;
  const { images, git } = context.spec;
  const desired = context.observeOnly ? undefined : await readDesired(appContext, images);
  const fresh = home.read !== context.cluster.read;
  const destination = await orRefusal(openDestination({ ...appContext, home, fresh }));
  const reading =
    destination instanceof Refusal ? destination : await orRefusal(readDeployed(app, desired, destination, readCustom));
  const cluster = destination instanceof Refusal ? home : destination.cluster;
  // A passing fault of this very cluster is the driver's to retry. Another cluster's is a fact to report.
  if (reading instanceof Refusal && reading.retryAt !== undefined && cluster.api === home.api) throw reading;
  const deployed = reading instanceof Refusal ? undefined : reading.deployed;
  const sources = placesOf({ app, desired, deployed, images, inGit: git !== undefined, file: git?.file });
  if (sources.length === 0 && images.length > 0) {
    const results = [reading, ...(desired ?? []).map(({ objects }) => objects)];
    const fault = results.find((result) => result instanceof Refusal);
    if (fault) throw fault;
  }
  const wanted = sources.filter((place) => isWanted(context, place));
  const matters = ({ kind, name }: ManagedResource): boolean =>
    wanted.some(({ object }) => !object || (object.kind === kind && object.name === name));
  const unseen = ({ problem }: Refusal): Problem => ({
    ...problem,
    cause: `The pods of ${titleOf(app)} cannot be seen. ${problem.cause}`,
  });
  return {
    ...{ uid: app.metadata.uid ?? '', sources, cluster, lag: syncLag(app, matters) },
    workloads: deployed?.flatMap(({ workloads }) => workloads) ?? [],
    readOnly: destination instanceof Refusal || destination.readOnly,
    unobservable: reading instanceof Refusal ? unseen(reading) : blindSpot(reading, wanted),
  };
}

/** An Argo CD Application: each image that its sources render is a source in Landfall's sense. */
export function applicationTarget(
  context: TargetContext,
  openTarget: (context: TargetContext) => Promise<Target>,
): GitAwareTarget {
  const { namespace, spec, services } = context;
  const readCustom: CustomReader = async (cluster, namespace, target) => {
    const custom = await openTarget({ cluster, namespace, services, spec: { target, images: [] }, observeOnly: true });
    return (await custom.observe(cluster)).workloads;
  };
  let latest: ApplicationContext | undefined;
  const currentAppContext = (): ApplicationContext => {
    if (!latest) throw new Error('An Application is observed before it is planned.');
    return latest;
  };
  return {
    resource: applications,
    async observe(cluster) {
      const app = await requireObject(cluster, applications, { namespace, name: spec.target.name });
      const installation = await findInstallation(cluster, services, app);
      const current: ApplicationContext = {
        ...{ app, installation, services },
        ownRemote: () => ownRemote(context, current),
        capabilities: capabilitiesOnce({ app, installation, services, home: cluster, fresh: true }),
      };
      latest = current;
      return observe(context, current, cluster, readCustom);
    },
    planLive: (moves) => planLive(currentAppContext(), context.cluster, moves, isWaived(spec, 'Owner')),
    gitOptions: (git) => applicationGitOptions(context, git, currentAppContext),
    warnings: (moves, observation) => checkPreviousImages(context, moves, observation),
  };
}
