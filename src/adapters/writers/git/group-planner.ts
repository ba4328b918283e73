import { unique, uniqueBy } from '../../../base/collections.ts';
import { stableJson } from '../../../base/json.ts';
import { orRefusal, Refusal, refusedWith } from '../../../base/problem.ts';
import { listed } from '../../../base/text.ts';
import { placeOfMove } from '../../../model/api/moves.ts';
import type { EditSummary, MoveSummary } from '../../../model/api/rollout-status.ts';
import { slotsOf } from '../../../model/diagnose/workload.ts';
import { isTarget } from '../../../model/edit/manifests.ts';
import type { Tree } from '../../../model/edit/tree.ts';
import { sameImage, shortDigests } from '../../../model/image/reference.ts';
import type { FilePlan, FilePlanner } from '../../../ports/git.ts';
import type { ObservedMember } from '../../../ports/group.ts';
import { isAboutNeighbours, neighbourWarnings } from '../../../render/proof.ts';
import { forMember, type Share, sharesOf } from '../../group-places.ts';

/** Runs the members' planners in turn on one tree, so that a group is one commit. */

export interface PlannedMember {
  member: ObservedMember;
  planner: FilePlanner;
}

interface Turn extends Share {
  plan: FilePlan;
}

/** One file may hold many objects, whose fields have the same paths. */
function withOwner(edit: EditSummary, { title }: ObservedMember): EditSummary {
  return edit.where.includes(' spec.') ? { ...edit, where: `${edit.where} (${title})` } : edit;
}

/** A value that a later member edits again goes from its first text to its last. */
function netEdits(turns: readonly Turn[]): EditSummary[] {
  const net: { edit: EditSummary; member: ObservedMember }[] = [];
  for (const { plan, member } of turns) {
    for (const edit of plan.edits) {
      const earlier = net.find(
        (one) => one.member !== member && one.edit.where === edit.where && one.edit.to === edit.from,
      );
      if (earlier) earlier.edit = { ...earlier.edit, to: edit.to };
      else net.push({ edit, member });
    }
  }
  return net.filter(({ edit }) => edit.from !== edit.to).map(({ edit, member }) => withOwner(edit, member));
}

function netMoves(turns: readonly Turn[]): MoveSummary[] {
  const net = new Map<string, MoveSummary>();
  for (const move of turns.flatMap(({ plan }) => plan.moves ?? []))
    net.set(placeOfMove(move), { ...move, from: net.get(placeOfMove(move))?.from ?? move.from });
  return [...net.values()].filter(({ from, to }) => from !== to);
}

/** Whether the member's own moves ask for what the files do there. */
function isAskedBy({ member: { object, observation }, moves }: Share, made: MoveSummary): boolean {
  const isOwnObject = isTarget(made, object);
  const slots = observation.workloads
    .filter((workload) => isOwnObject || isTarget(made, workload))
    .flatMap((workload) => slotsOf(workload.template.spec).map((slot) => ({ workload, slot })))
    .filter(({ slot }) => slot.name === made.container);
  return moves.some(
    ({ source, to }) =>
      sameImage(to, made.to) &&
      (slots.some(({ workload, slot }) => source.feeds(workload, slot)) || (isOwnObject && !made.container)),
  );
}

/** What one member's edit moves along is no neighbour where another member asks for it. */
function unaskedAmong(moves: readonly MoveSummary[], turns: readonly Turn[]): MoveSummary[] {
  const unasked = new Set<string>();
  for (const { plan } of turns) {
    for (const move of plan.moves ?? []) unasked.delete(placeOfMove(move));
    for (const move of plan.unasked ?? []) unasked.add(placeOfMove(move));
  }
  return moves.filter((move) => unasked.has(placeOfMove(move)) && !turns.some((turn) => isAskedBy(turn, move)));
}

function sharedValue({ member, moves }: Turn, later: readonly Turn[], left: FilePlan): Refusal {
  const others = later.filter(({ plan }) => plan.files.length > 0).map((turn) => turn.member.title);
  const wanted = listed(unique(moves.map(({ to }) => shortDigests(to))));
  const cause = `${member.title} shares a value, ${listed(left.edits.map(({ where }) => where))}, with ${listed(others)}, whose edit would take ${wanted} from it.`;
  const fix = 'Give each image a value of its own, or ask for the same tag: sameTag, or --same-tag.';
  return new Refusal({ reason: 'TargetConflict', cause, fix });
}

export function groupPlanner(planned: readonly PlannedMember[]): FilePlanner {
  const members = planned.map(({ member }) => member);
  const planners = new Map(planned.map(({ member, planner }) => [member, planner]));
  return {
    key: planned.map(({ member, planner }) => [member.title, planner.key]),
    async plan(original, all, branch) {
      const planOn = (tree: Tree, { member, moves }: Share): Promise<FilePlan> =>
        forMember(member, (planners.get(member) as FilePlanner).plan(tree.fork(), moves, branch));
      const tree = original.fork();
      const turns: Turn[] = [];
      for (const share of sharesOf(members, all)) {
        const plan = await planOn(tree, share);
        // A planner checks that the files are its target's only when it edits them, and another's edit may have spared it that.
        if (plan.files.length === 0 && turns.some((turn) => turn.plan.files.length > 0)) {
          const alone = await orRefusal(planOn(original, share));
          if (alone instanceof Refusal && !refusedWith(alone, 'TargetConflict', 'RenderInvalid')) throw alone;
        }
        for (const { path, content } of plan.files) tree.write(path, Buffer.from(content));
        turns.push({ ...share, plan });
      }
      // Each proof holds for the tree as it was then, so it is made again where others have edited since.
      const lastEdit = turns.findLastIndex(({ plan }) => plan.files.length > 0);
      for (const [position, turn] of turns.slice(0, Math.max(lastEdit, 0)).entries()) {
        const left = await planOn(tree, turn);
        if (left.files.length > 0) throw sharedValue(turn, turns.slice(position + 1), left);
      }
      const moves = netMoves(turns);
      const unasked = unaskedAmong(moves, turns);
      const warnings = turns.flatMap(({ plan }) => plan.warnings).filter((warning) => !isAboutNeighbours(warning));
      return {
        ...{ files: tree.changes(), edits: netEdits(turns), moves, unasked },
        warnings: uniqueBy([...warnings, ...neighbourWarnings(unasked)], stableJson),
        evidence: unique(turns.flatMap(({ plan }) => plan.evidence ?? [])),
      };
    },
  };
}
