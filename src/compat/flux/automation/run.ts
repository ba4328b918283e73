import { posix } from 'node:path';
import { groupBy, uniqueBy } from '../../../base/collections.ts';
import { sameJson } from '../../../base/json.ts';
import { type Problem, Refusal } from '../../../base/problem.ts';
import { conditionOf, keyOf } from '../../../model/api/objects.ts';
import { withFluxFixes } from '../fixes.ts';
import type { ImageAutomation } from '../kinds.ts';
import type { ImageRef } from '../markers.ts';
import { failed, failingAs, failureOf, type Report, statusTime } from '../status.ts';
import { type Destination, destinationOf, type GitSource, revisionText } from './destination.ts';
import { unverifiedImage } from './earlier-commit.ts';
import { troubleFor } from './lagging.ts';
import type { Link } from './links.ts';
import { type MarkedImage, namesNoImage, outdatedMarkers, placeOf } from './marked-images.ts';
import { commitMessage, type MessageChange, templateWarnings } from './message.ts';
import { entryOf, type Finding, type ObservedLink } from './observers.ts';
import { planRun, type RunInputs, type RunPlan } from './plan.ts';
import { gatesOfAutomation, type Recheck } from './preflight.ts';
import { isOwnCommit, makeCommit, type PushSettings, pushSettingsOf, pushToRefspec } from './push.ts';
import type { MarkerState } from './verified.ts';

/** One run of an automation: plan, record what is wanted in the rollouts, push, and say what came of it. */

export interface RunResult extends Pick<Report<ImageAutomation>, 'outcome' | 'fields' | 'warnings'> {
  /** Absent where the branch could not be read. */
  verification?: { markers: MarkerState[]; revision: string };
  holds: Problem[];
  /** What Flux says of a push. */
  pushed?: string;
}

/** The run must not go on as it was planned. */
export class RunWithheld extends Error {}

const mostTries = 4;

/** Asked just before each push. The Lease is asked last, as it needs no request. */
async function confirm({ context, automation: { metadata } }: RunInputs, rechecks: readonly Recheck[]): Promise<void> {
  const { api } = context.runtime;
  const [latest, ...holds] = await Promise.all([
    api.get(context.kinds.automations, metadata),
    ...rechecks.map((recheck) => recheck()),
  ]);
  const isSame =
    latest !== undefined && latest.metadata.uid === metadata.uid && latest.metadata.generation === metadata.generation;
  if (!isSame || holds.some(Boolean) || (await context.checkStandby(latest))) throw new RunWithheld();
  api.beforeWrite(undefined);
}

function awaitingMerge({ pushBranch }: Destination, { sync, image }: Link): Problem {
  const cause = `The choice of ImagePolicy ${image.policy} goes to branch ${pushBranch}, and Flux deploys ${sync.branch}.`;
  return { reason: 'AwaitingMerge', cause, fix: `Merge ${pushBranch} into ${sync.branch}.` };
}

/** Why a link's branch does not have the choice, once the plan is carried out. */
function unwrittenFor(destination: Destination, { holds }: RunPlan, link: Link): Finding | undefined {
  const isElsewhere = link.sync.branch !== destination.pushBranch && outdatedMarkers(link.image).length > 0;
  return holds.get(link.image.key) ?? (isElsewhere ? { problem: awaitingMerge(destination, link) } : undefined);
}

async function keepObservers(
  { observers, automation }: RunInputs,
  destination: Destination,
  plan: RunPlan,
): Promise<void> {
  const key = keyOf(automation.metadata);
  const links = plan.links.map((link): ObservedLink => {
    const fault = plan.ineffective.get(link);
    if (fault) return { ...link, findings: [fault] };
    const unwritten = unwrittenFor(destination, plan, link);
    const earlier = unwritten && unverifiedImage(link, observers.find(key, link.consumer));
    const observed = { ...link, wanted: earlier ?? link.wanted };
    if (unwritten && !earlier) return { ...observed, findings: [unwritten] };
    const notes = [unwritten?.problem, troubleFor(observed)].flatMap((problem) => (problem ? { problem } : []));
    return { ...observed, findings: notes };
  });
  await observers.keep(key, links);
  await observers.prune(key, links, plan.unreadablePolicies);
}

function lacksValue(image: MarkedImage, problem: Problem): Problem {
  return { ...problem, cause: `A workload lacks the value at ${placeOf(image)}. ${problem.cause}` };
}

function markerStates({ observers, automation }: RunInputs, destination: Destination, plan: RunPlan): MarkerState[] {
  const byImage = groupBy(plan.links, ({ image }) => image.key);
  const doubts = new Map([...plan.doubtful].map(([{ image }, problem]) => [image.key, lacksValue(image, problem)]));
  const counted = plan.images.filter((image) => byImage.has(image.key) || !namesNoImage(image));
  return counted.map((image) => {
    const links = byImage.get(image.key) ?? [];
    const unreached = plan.unreached.get(image.key);
    const unwritten =
      (unreached?.isRefusal ? unreached : undefined) ??
      links.map((link) => plan.ineffective.get(link)).find(Boolean) ??
      plan.holds.get(image.key) ??
      links.map((link) => unwrittenFor(destination, plan, link)).find(Boolean);
    const entries = links.map((link) => {
      const { metadata } = observers.find(keyOf(automation.metadata), link.consumer) ?? link.consumer.object;
      return { rollout: keyOf(metadata), entry: entryOf(link).name, image: link.wanted, trouble: troubleFor(link) };
    });
    return {
      place: placeOf(image),
      unwritten: unwritten && { ...unwritten.problem, isRefusal: unwritten.isRefusal },
      doubt: unreached?.problem ?? doubts.get(image.key),
      entries,
    };
  });
}

function undecidedMarker(place: string): MarkerState {
  const cause = `The policy of the marker at ${place} has chosen no tag.`;
  return { place, unwritten: { reason: 'NoTagMatches', cause, fix: 'See its status.' }, entries: [] };
}

/** A policy that is held keeps the choice that the branch last got. */
function observedPolicies(
  { policies, automation }: RunInputs,
  { images, holds }: RunPlan,
): Record<string, ImageRef> | undefined {
  const held = new Set(images.flatMap(({ key, policy }) => (holds.has(key) ? policy : [])));
  const pairs = [...policies.selected].flatMap(([name, latest]) => {
    const ref = held.has(name) ? automation.status?.observedPolicies?.[name] : latest;
    return ref ? [[name, ref] as const] : [];
  });
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

function changesOf({ toCommit, path }: RunPlan): MessageChange[] {
  const changes = toCommit.flatMap((image) =>
    outdatedMarkers(image).map((marker) => ({ file: image.file, marker, ref: image.ref })),
  );
  return changes.map(({ file, ...change }) => ({
    ...change,
    file: posix.relative(`/${path}`, `/${file}`) || posix.basename(file),
  }));
}

interface Pushed {
  commit: string;
  message?: string;
}

async function pushToBranch(
  inputs: RunInputs,
  destination: Destination,
  { options }: PushSettings,
  plan: RunPlan,
): Promise<Pushed | 'lost'> {
  const { context, automation } = inputs;
  const { repository, pushBranch: branch, git } = destination;
  const message = commitMessage(automation.metadata, git.commit, changesOf(plan));
  const parent = plan.tip ?? plan.checkout.commit;
  const commit = await makeCommit(context, automation, destination, { parent, images: plan.toCommit, message });
  await confirm(inputs, plan.rechecks);
  const answer = await withFluxFixes(repository.push({ commit, branch, expected: plan.tip, options }));
  return answer === 'lost' ? answer : { commit, message };
}

const hasFailedInGit = ({ status }: ImageAutomation): boolean =>
  conditionOf(status?.conditions, 'Ready')?.reason === 'GitOperationFailed';

/** A push whose second half failed, or that a crash left out of the status. */
async function unfinishedPush(inputs: RunInputs, destination: Destination, plan: RunPlan): Promise<Pushed | undefined> {
  const { automation } = inputs;
  const { status } = automation;
  const { tip, checkout } = plan;
  if (!tip || !status?.conditions || tip === status.lastPushCommit) return undefined;
  // Another automation may have the same author, so only the policies of this one's markers count.
  const observed = observedPolicies(inputs, plan);
  const hasNewChoice = plan.images.some(
    ({ policy }) => !sameJson(observed?.[policy], status.observedPolicies?.[policy]),
  );
  const isBehind = hasFailedInGit(automation) || hasNewChoice;
  const wasRead = status.observedSourceRevision === revisionText(checkout.name, tip);
  return isBehind && !wasRead && (await isOwnCommit(destination, tip)) ? { commit: tip } : undefined;
}

async function push(
  inputs: RunInputs,
  destination: Destination,
  settings: PushSettings,
  plan: RunPlan,
): Promise<Pushed | 'lost' | undefined> {
  const pushed = await (plan.toCommit.length > 0
    ? pushToBranch(inputs, destination, settings, plan)
    : unfinishedPush(inputs, destination, plan));
  if (!pushed || pushed === 'lost' || !settings.second) return pushed;
  const { hold, recheck } = await gatesOfAutomation(inputs.context, inputs.automation);
  if (hold) throw new Refusal(hold.problem as Problem);
  await confirm(inputs, [recheck, ...plan.rechecks]);
  await withFluxFixes(pushToRefspec(destination, settings, pushed.commit));
  return pushed;
}

function summaryOf({ pushBranch, git }: Destination, { commit, message }: Pushed): string {
  const refspec = git.push?.refspec ? ` and refspecs '${git.push.refspec}'` : '';
  return `pushed commit '${commit.slice(0, 7)}' to branch '${pushBranch}'${refspec}${message ? `\n${message}` : ''}`;
}

function resultOf(inputs: RunInputs, destination: Destination, plan: RunPlan, pushed: Pushed | undefined): RunResult {
  const { checkout } = plan;
  const isInPlace = pushed && destination.pushBranch === destination.checkoutBranch;
  const revision = revisionText(checkout.name, isInPlace ? pushed.commit : checkout.commit);
  const holds = uniqueBy(
    [...plan.holds.values()].map(({ problem }) => problem),
    ({ cause }) => cause,
  );
  const [first, ...others] = holds;
  const more = others.length > 0 ? ` See the condition Held for ${others.length} more.` : '';
  return {
    // A hold must not fail the health check of the Kustomization that applies the automation.
    outcome: first ? `updates are held: ${first.cause}${more}` : 'repository up-to-date',
    fields: {
      observedPolicies: observedPolicies(inputs, plan),
      observedSourceRevision: revision,
      ...(pushed && { lastPushCommit: pushed.commit, lastPushTime: statusTime(Date.now()) }),
    },
    warnings: uniqueBy(
      [...templateWarnings(destination.git.commit.messageTemplate), ...plan.warnings],
      ({ cause }) => cause,
    ),
    verification: {
      markers: [...markerStates(inputs, destination, plan), ...plan.undecided.map(undecidedMarker)],
      revision,
    },
    holds,
    pushed: pushed && summaryOf(destination, pushed),
  };
}

async function afterFailedPush(
  inputs: RunInputs,
  destination: Destination,
  plan: RunPlan,
  error: unknown,
): Promise<RunResult> {
  if (error instanceof RunWithheld) throw error;
  const outcome = failureOf(inputs.context.runtime, error);
  const holds = new Map(plan.holds);
  for (const { key } of plan.toCommit) holds.set(key, { problem: outcome.problem, isRefusal: true });
  await keepObservers(inputs, destination, { ...plan, holds });
  return { ...resultOf(inputs, destination, { ...plan, holds }, undefined), outcome, fields: {}, holds: [] };
}

export async function run(inputs: RunInputs, source: GitSource, isFresh: boolean): Promise<RunResult> {
  const destination = await destinationOf(inputs.context, inputs.automation, source);
  const settings = await failingAs('InvalidSourceConfiguration', () => pushSettingsOf(destination), true);
  const hasFailed = hasFailedInGit(inputs.automation);
  for (let tries = 0; tries < mostTries; tries++) {
    const plan = await planRun(inputs, destination, isFresh || tries > 0);
    // The rollouts must want the images before they arrive. A failure stays in them until a push is taken.
    if (!hasFailed) await keepObservers(inputs, destination, plan);
    try {
      const pushed = await failingAs('GitOperationFailed', () => push(inputs, destination, settings, plan));
      if (pushed === 'lost') continue;
      if (hasFailed) await keepObservers(inputs, destination, plan);
      return resultOf(inputs, destination, plan, pushed);
    } catch (error) {
      return afterFailedPush(inputs, destination, plan, error);
    }
  }
  const cause = `Others pushed to ${destination.pushBranch} first, ${mostTries} times in a row.`;
  throw failed('GitOperationFailed', { reason: 'WriteRejected', cause, fix: 'Wait: it is tried again.' });
}
