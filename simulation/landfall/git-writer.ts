import { awaitingMerge } from '../../src/adapters/writers/git/merge.ts';
import { sameJson } from '../../src/base/json.ts';
import { orRefusal, type Problem, Refusal } from '../../src/base/problem.ts';
import type { Attempt, EditSummary } from '../../src/model/api/rollout-status.ts';
import type { Obstacle } from '../../src/model/diagnose/workload.ts';
import type { Delivery, Receipt, WriteContext, Writer } from '../../src/ports/writer.ts';
import { second } from '../clock.ts';
import type { App } from '../world/app.ts';
import type { Commit, Git, PullRequest } from '../world/git.ts';
import type { Images } from '../world/pod.ts';
import type { Effects } from './effects.ts';

const problem = (reason: Problem['reason'], cause: string): Problem => ({ reason, cause, fix: 'See the repository.' });
const unreachable = (): Refusal => new Refusal(problem('GitUnreachable', 'git.test does not answer.'), { retryAt: 0 });
const closed = ({ url }: PullRequest): Problem => problem('PullRequestClosed', `${url} was closed without a merge.`);
const notSynced: Obstacle = {
  weight: 'slow',
  problem: problem('NotSynced', 'The deployer has not applied the commit.'),
};

function editsAt({ images }: Pick<Commit, 'images'>, wanted: Images): EditSummary[] {
  return Object.entries(wanted).flatMap(([where, to]) =>
    images[where] === to ? [] : { where, from: images[where], to },
  );
}

/** A person's refusal of these very images stands. */
function checkStanding(git: Git, wanted: Images): void {
  const last = git.requests.findLast((request) => sameJson(request.images, wanted));
  if (!git.openRequest && last?.state === 'closed') throw new Refusal(closed(last));
}

/** A value that came since the plan may be a hotfix. */
function checkAsPlanned(needed: EditSummary[], { edits = [] }: Attempt): void {
  if (needed.some(({ where, from }) => edits.every((edit) => edit.where !== where || edit.from !== from)))
    throw new Refusal(problem('WriteRejected', 'A commit changed the value while the write was prepared.'), {
      retryAt: 0,
    });
}

function deliveryOf({ workload }: App, git: Git, attempt: Attempt): Delivery {
  const wanted = Object.fromEntries((attempt.changes ?? []).map(({ source, to }) => [source, to]));
  const missing = editsAt(git.tip, wanted);
  const request = git.requests.find(({ url }) => url === attempt.pullRequest);
  if (missing.length > 0) {
    if (request?.state === 'open') return { obstacle: awaitingMerge(request.url) };
    if (request?.state === 'closed') return { obstacle: { weight: 'held', problem: closed(request) } };
    const wentBack = missing.every(({ where, from }) =>
      attempt.edits?.some((made) => made.where === where && made.from === from),
    );
    return {
      obstacle: wentBack
        ? { weight: 'fatal', problem: problem('WriteReverted', 'A later commit undid the write.') }
        : { weight: 'held', problem: problem('Overridden', 'A later commit replaced the write.') },
    };
  }
  const isIgnored = editsAt(git.applied, wanted).length === 0 && editsAt(workload.revision, wanted).length > 0;
  return {
    commit: request?.mergeCommit ?? attempt.commit ?? git.tip.id,
    obstacle: isIgnored
      ? {
          weight: 'stuck',
          problem: problem('NotPropagated', 'The commit was applied, and the target did not take it.'),
        }
      : notSynced,
  };
}

/** Behaves as `gitWriter` does, over the world's Git in place of clones and a forge. */
export function modelGitWriter(effects: Effects, app: App, git: Git): Writer {
  const { troubles } = app;
  const ask = <T>(effect: 'read' | 'write', work: () => T): Promise<T> =>
    effects.perform(
      effect,
      () => {
        if (troubles.has('gitDown')) throw unreachable();
        return work();
      },
      unreachable,
    );
  const isProposing = app.setup.writer === 'pullRequest';

  function push(wanted: Images): Receipt {
    if (troubles.has('branchProtected')) throw new Refusal(problem('WriteRejected', 'A hook declined the push.'));
    const open = git.openRequest;
    const isRepeat = open !== undefined && editsAt(open, wanted).length === 0;
    if (!isRepeat) effects.witness.writes(app, wanted);
    if (isProposing) return { immediate: false, commit: git.newId(), pullRequest: git.propose(wanted).url };
    app.displaced = undefined;
    app.setSource(wanted);
    return { immediate: false, commit: git.tip.id };
  }

  async function apply(wanted: Images, context: WriteContext): Promise<Receipt> {
    while (troubles.has('pushQueued')) await new Promise((resolve) => setTimeout(resolve, second));
    for (;;) {
      const tip = await ask('read', () => {
        if (isProposing) checkStanding(git, wanted);
        return git.tip;
      });
      if (editsAt(tip, wanted).length === 0) return { immediate: false, commit: tip.id };
      checkAsPlanned(editsAt(tip, wanted), context.attempt);
      await context.confirm();
      effects.witness.sends('push to Git');
      // When someone else pushed first, it is planned again on the new tip.
      const receipt = await ask('write', () => (git.tip === tip ? push(wanted) : undefined));
      if (receipt) return receipt;
    }
  }

  return {
    async plan(moves) {
      if (app.setup.fetchesChart && troubles.has('gitDown'))
        throw new Refusal(problem('RenderUnavailable', 'The chart cannot be fetched.'), { retryAt: 0 });

      const wanted = Object.fromEntries(moves.map(({ source, to }) => [source.id, to]));
      const edits = await ask('read', () => {
        const needed = editsAt(git.tip, wanted);
        if (isProposing && needed.length > 0) checkStanding(git, wanted);
        return needed;
      });
      const open = git.openRequest && editsAt(git.openRequest, wanted).length === 0 ? git.openRequest : undefined;
      const proposed = open && { immediate: false, pullRequest: open.url };
      return { edits, warnings: [], proposed, apply: (context) => apply(wanted, context) };
    },

    async follow(attempt) {
      const delivery = await orRefusal(ask('read', () => deliveryOf(app, git, attempt)));
      const wakeAt = Date.now() + 15 * second;
      if (!(delivery instanceof Refusal)) return { ...delivery, wakeAt };
      return {
        wakeAt,
        isUnknown: true,
        obstacle: attempt.pullRequest ? awaitingMerge(attempt.pullRequest) : notSynced,
      };
    },
  };
}
