import { uniqueBy } from '../../../base/collections.ts';
import { isoTime } from '../../../base/duration.ts';
import { fingerprint } from '../../../base/json.ts';
import { splitReference } from '../../../model/image/reference.ts';
import type { Followed } from '../controller/next-state.ts';
import type { Edit } from '../controller/poller.ts';
import { deadlineOf, openChoice, withRejection, withVote } from '../votes.ts';

/** An approval as Keel's API shows it. */
export interface Approval {
  id: string;
  archived: boolean;
  provider: 'kubernetes' | 'helm';
  identifier: string;
  event: { repository: { name: string; tag: string; digest: string } };
  message: string;
  currentVersion: string;
  newVersion: string;
  digest: string;
  votesRequired: number;
  votesReceived: number;
  voters: Record<string, string>;
  rejected: boolean;
  deadline: string;
  createdAt: string;
  updatedAt: string;
}

export function approvalsOf({ subject, settings, state }: Followed): Approval[] {
  return Object.values(state.images).flatMap((image): Approval[] => {
    const { choice } = image;
    if (!choice?.ballot) return [];
    const { tag, digest, from, ballot } = choice;
    const identifier = `${subject.identifier}:${tag}`;
    const name = subject.releaseKey
      ? `release ${subject.identifier}`
      : `resource ${subject.namespace}/${subject.target.name}`;
    const approval: Approval = {
      id: fingerprint([identifier, digest], 32),
      archived: !openChoice(image, settings),
      provider: subject.releaseKey ? 'helm' : 'kubernetes',
      identifier,
      event: { repository: { name: splitReference(choice.image).name, tag, digest } },
      message: `New image is available for ${name} (${from} -> ${tag}).`,
      currentVersion: from,
      newVersion: tag,
      digest,
      votesRequired: settings.votes,
      votesReceived: ballot.votes.length,
      voters: Object.fromEntries(ballot.votes.map(({ voter, at }) => [voter, at])),
      rejected: ballot.isRejected === true,
      deadline: isoTime(deadlineOf(ballot, settings)),
      createdAt: ballot.openedAt,
      updatedAt: ballot.votes.at(-1)?.at ?? ballot.openedAt,
    };
    return [approval];
  });
}

/** The workloads of a release share an identifier. The one that is furthest from its votes stands for them. */
export function listApprovals(all: Iterable<Followed>): Approval[] {
  const approvals = [...all].flatMap(approvalsOf);
  approvals.sort((a, b) => Number(a.archived) - Number(b.archived) || a.votesReceived - b.votesReceived);
  return uniqueBy(approvals, ({ id }) => id).sort((a, b) => b.updatedAt.localeCompare(a.updatedAt));
}

export const actions = ['approve', 'reject', 'delete', 'archive'];

/** It holds only for the digests that were found under the identifier. */
export function editFor(action: string, voter: string, found: readonly Approval[]): Edit {
  return (state, situation) => {
    const choice = openChoice(state, situation.settings);
    if (!found.some(({ newVersion, digest }) => choice?.tag === newVersion && choice.digest === digest)) return state;
    if (action === 'approve') return withVote(state, voter, situation);
    return action === 'reject' ? withRejection(state, situation) : { ...state, choice: undefined };
  };
}
