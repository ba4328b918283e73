import { membersIn } from '../../adapters/group-places.ts';
import { unique } from '../../base/collections.ts';
import type { ManagedApp } from '../../model/api/managed-app.ts';
import { controlsOf, type ImageRollout } from '../../model/api/rollout.ts';
import type { ImageStatus, RolloutStatus } from '../../model/api/rollout-status.ts';
import { titleOfTarget } from '../../model/api/target.ts';
import { rejectionsOf } from '../../model/api/versions.ts';
import { type Caveat, caveatsOf } from '../../rollout/caveats.ts';
import { holdOf, whatResumeDoes } from '../../rollout/controls/steer.ts';
import { describeState } from '../../rollout/outcome.ts';
import { versionsToRestore } from '../../rollout/rules/earlier-versions.ts';
import { isDrift } from '../../rollout/rules/other-writers.ts';
import { stateFrom } from '../../rollout/stored-state.ts';
import type { Card, ImageView, Note, PastAttemptView, StageMark, Verb } from './model.ts';
import { toneOf, worstOf } from './tone.ts';

const shownStages = ['resolve', 'preflight', 'pre-pull', 'write', 'verify'];
const marks = { bad: 'stopped', held: 'held', busy: 'active', good: 'done', idle: 'done' } as const;

function noteOf({ reason, cause, fix }: Pick<RolloutStatus, 'reason' | 'cause' | 'fix'>): Note | undefined {
  return reason && cause ? { reason, cause, fix } : undefined;
}

/** Gates are shown as the end of preflight, and the Jobs before a write as its start. */
const shownWith: Record<string, string> = { gates: 'preflight', before: 'write' };

function stagesOf({ attempt, phase = 'Progressing' }: RolloutStatus): StageMark[] {
  const reached = attempt ? shownStages.indexOf(shownWith[attempt.stage] ?? attempt.stage) : -1;
  const here = phase === 'NoPods' ? 'ahead' : marks[toneOf(phase)];
  return shownStages.map((name, position) => ({
    name,
    mark: position < reached ? 'done' : position === reached ? here : 'ahead',
  }));
}

function imageView(status: ImageStatus): ImageView {
  const { name, wanted, written, lastVerified, lookupLogin, pullLogin, pods = [], podCount } = status;
  const facts = {
    ...{ wanted: wanted?.image, written: written?.image, verified: lastVerified?.image },
    ...{ 'looked up with': lookupLogin, 'pods pull with': pullLogin, rejected: rejectionsOf(status).join(', ') },
  };
  const { image = '', digest } = written ?? wanted ?? {};
  return {
    ...{ name, image, digest, pods, podCount: podCount ?? pods.length },
    facts: Object.entries(facts).flatMap(([label, value]) => (value ? [[label, value]] : [])),
  };
}

function historyOf(status: RolloutStatus): PastAttemptView[] {
  const { attempt, history = [], phase, reason, cause, fix } = status;
  return [...(attempt ? [{ ...attempt, phase, reason, cause, fix }] : []), ...history].map((record) => {
    const { startedAt: at, phase: state = 'Progressing', changes = [], commit, pullRequest } = record;
    const tone = record.reason === 'Superseded' ? 'idle' : toneOf(state);
    return { at, state, tone, images: unique(changes.map(({ to }) => to)), note: noteOf(record), commit, pullRequest };
  });
}

function statusCard(status: RolloutStatus, caveats: Caveat[]): Omit<Card, 'id' | 'namespace' | 'name'> {
  const { phase: state = 'Waiting', warnings = [], images = [] } = status;
  const lesser = caveats.map(({ condition }) => (condition === 'Running' && state !== 'Progressing' ? 'bad' : 'held'));
  return {
    kind: 'rollout',
    state,
    tone: state === 'Progressing' ? 'busy' : worstOf(toneOf(state), ...lesser),
    summary: status.phase ? describeState(status) : '',
    notes: [
      noteOf(status) ?? [],
      caveats.flatMap(({ reason, cause, fix }) => (fix ? [] : { reason, cause })),
      warnings,
    ].flat(),
    images: images.map(imageView),
    stages: stagesOf(status),
    history: historyOf(status),
  };
}

function verbsFor({ metadata, spec, status = {} }: ImageRollout): Verb[] {
  const isSuspended = controlsOf(metadata.annotations).suspend === 'true';
  const mayWrite = !isSuspended && !spec.suspend;
  const offered: Record<Verb, boolean> = {
    approve: holdOf(status) === 'AwaitingApproval',
    suspend: mayWrite,
    resume: !spec.suspend && (isSuspended || status.phase === 'Failed' || whatResumeDoes(status) !== undefined),
    undo: mayWrite && !spec.dryRun && !isDrift(status.reason) && versionsToRestore(stateFrom(status)) !== undefined,
  };
  return (Object.keys(offered) as Verb[]).filter((verb) => offered[verb]);
}

/** An approval is for the candidate, also while the phase is about the write. */
export function shownAttempts({ attempt, candidate }: RolloutStatus = {}): string | undefined {
  return candidate ? `${attempt?.id} ${candidate.id}` : attempt?.id;
}

export function rolloutCard(rollout: ImageRollout): Card {
  const { metadata, spec, status } = rollout;
  const { name, namespace = '', generation } = metadata;
  return {
    ...{ id: `rollout/${namespace}/${name}`, namespace, name, subject: titleOfTarget(spec.target) },
    members: spec.target.selector && unique([status?.attempt, status?.write].flatMap((attempt) => membersIn(attempt))),
    ...statusCard(status ?? {}, caveatsOf(status, generation)),
    steering: { verbs: verbsFor(rollout), attempt: shownAttempts(status) },
  };
}

/** One card for each component, or one for an app that has got no further than its own problem. */
export function appCards({ metadata, status = {} }: ManagedApp): Card[] {
  const { name, namespace = '', generation } = metadata;
  const { components = {}, ...own } = status;
  const isOwnProblem = own.reason && Object.values(components).every(({ reason }) => reason !== own.reason);
  const parts = Object.entries(components).map(([part, state]): [string, RolloutStatus] => [`${name}.${part}`, state]);
  const all: [string, RolloutStatus][] = isOwnProblem || parts.length === 0 ? [[name, own], ...parts] : parts;
  return all.map(([title, state]) => ({
    ...{ id: `app/${namespace}/${title}`, namespace, name: title, subject: `managedapp/${name}` },
    ...statusCard(state, caveatsOf({ ...state, observedGeneration: own.observedGeneration }, generation)),
  }));
}
