import { unique, uniqueBy } from '../../base/collections.ts';
import { ifEverAvailable, type Problem, Refusal } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { Node } from '../../model/api/objects.ts';
import { platformOfNode, platformsOf } from '../../model/diagnose/placement.ts';
import { pausedProblem } from '../../model/diagnose/progress.ts';
import { nameOf, type Workload } from '../../model/diagnose/workload.ts';
import type { Content } from '../../model/image/content.ts';
import { buildFor, formatPlatform } from '../../model/image/platform.ts';
import { parseReference, shortDigests, tryParseReference } from '../../model/image/reference.ts';
import type { Move } from '../../ports/target.ts';
import type { DesiredImage, Pass } from '../ports.ts';
import { slotsFedBy } from '../sources.ts';
import type { Hold } from '../state.ts';
import { canPull } from './pull-check.ts';
import { eligibleNodes } from './resolve.ts';
import { refuseIfRewritten } from './streams.ts';

/** An image that states no platform is given the benefit of the doubt. */
function nodesLacking(content: Content | undefined, nodes: readonly Node[]): Node[] {
  if (!content?.builds.length) return [];
  return nodes.filter((node) => {
    const platform = platformOfNode(node);
    return platform && !buildFor(platform, content.builds);
  });
}

async function contentInPlace(pass: Pass, { spec, from }: Move): Promise<Content | undefined> {
  const [lookup, reference] = [pass.lookup(spec), tryParseReference(from)];
  const digest = reference && (await ifEverAvailable(lookup.resolve(reference)));
  return reference && digest ? ifEverAvailable(lookup.contentOf(reference, digest)) : undefined;
}

/** Refuses a lost platform. A gap that the present image has too, on nodes where no pod runs, only warns. */
async function checkPlatforms(pass: Pass, move: Move, workload: Workload, nodes: Node[]): Promise<Problem | undefined> {
  const { digest } = move.version;
  if (!digest || nodes.length === 0) return undefined;
  const content = await ifEverAvailable(pass.lookup(move.spec).contentOf(parseReference(move.to), digest));
  const lacking = nodesLacking(content, nodes);
  if (!content || lacking.length === 0) return undefined;
  const has = listed(unique(content.builds.map(({ platform }) => formatPlatform(platform))), 6);
  const needs = listed(platformsOf(lacking).map(formatPlatform));
  const names = lacking.map(({ metadata }) => metadata.name);
  const problem: Problem = {
    reason: 'PlatformMissing',
    cause: `${shortDigests(move.to)} is built for ${has}, but ${nameOf(workload)} can run on ${needs}: ${listed(names)}.`,
    fix: `Build it for ${needs}, or keep the pods off those nodes with a nodeSelector.`,
  };
  const inUse = workload.pods.some(({ spec }) => names.includes(spec.nodeName ?? ''));
  const isNoWorse = async (): Promise<boolean> =>
    nodesLacking(await contentInPlace(pass, move), lacking).length === lacking.length;
  if (inUse || lacking.length === nodes.length || !(await isNoWorse())) throw new Refusal(problem);
  return problem;
}

/** Checks what can be known before the write, for each workload that a move would change. */
export async function preflight(
  pass: Pass,
  images: readonly DesiredImage[],
  moves: readonly Move[],
  warnings: Problem[],
): Promise<Hold | undefined> {
  const affected = uniqueBy(
    moves.flatMap((move) => slotsFedBy(move.source, pass.observation).map(({ workload }) => ({ move, workload }))),
    ({ move, workload }) => `${move.to} ${workload.namespace} ${nameOf(workload)}`,
  );
  let hold: Hold | undefined;
  for (const { move, workload } of affected) {
    if (workload.paused) throw new Refusal(pausedProblem(workload));
    if (workload.halted) throw new Refusal(workload.halted);
    await refuseIfRewritten(pass, move, workload);
    const nodes = await eligibleNodes(pass.observation, workload);
    const gap = await checkPlatforms(pass, move, workload, nodes);
    if (gap) warnings.push(gap);
    const unresolved = images.find(({ spec }) => spec === move.spec)?.unresolved;
    const answer = await canPull(pass, { move, workload, nodes, unresolved });
    if (answer.can === 'no') throw new Refusal(answer.problem);
    if (answer.can === 'yes') pass.noteImage(move.spec.name, { pullLogin: answer.login });
    else if (answer.can === 'unknown') warnings.push(answer.problem);
    else hold = { state: 'preflight', problem: answer.problem };
  }
  return hold;
}
