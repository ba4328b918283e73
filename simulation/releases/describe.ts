import { behaviours, describeEvent as describeAppEvent, troubles } from '../history/describe.ts';
import type {
  Defect,
  MemberEvent,
  ReleaseEvent,
  ReleaseSetup,
  StageEvent,
  StageSetup,
  StageTrouble,
} from './history.ts';

const defects: Record<Defect, string> = {
  migrationFails: 'its migration fails',
  migrationHangs: 'its migration hangs',
  migrationIsSlow: 'its migration takes 40s',
  errors: 'it fails every check',
  smokeHangs: 'its smoke test hangs',
  noMetrics: 'it has no metrics',
};

const stageTroubles: Record<StageTrouble | 'freeze', string> = {
  freeze: 'a freeze is in force',
  jobsFail: 'Jobs that start fail',
  jobsCannotPull: 'Jobs cannot pull',
  jobsLackRoom: 'no node has room for Jobs',
  serverDown: "the checks' servers do not answer",
  noData: 'queries give no data',
  badAnswers: "the checks' servers give bad answers",
};

function describeMemberEvent(event: MemberEvent, subject: string): string {
  const name = `${event.stage}-${event.member}`;
  switch (event.type) {
    case 'join':
    case 'leave':
      return `${name} ${event.type}s its group.`;
    case 'crashOnce':
      return `A container of ${name} crashes once.`;
    case 'hotfix':
      return `Another writer sets ${name} to ${subject}.`;
    case 'dropHotfix':
    case 'evict':
      return describeAppEvent({ type: event.type, app: name }, subject);
    case 'scale':
      return `${name} is scaled to ${event.replicas}.`;
    default:
      return `For ${event.seconds}s, at ${name}, ${troubles[event.type]}.`;
  }
}

function describeStageEvent(event: StageEvent, subject: string): string {
  const { stage } = event;
  if ('seconds' in event) return `For ${event.seconds}s, in ${stage}, ${stageTroubles[event.type]}.`;
  if ('role' in event) return `Job ${subject} is ${event.type === 'deleteJob' ? 'deleted' : 'evicted'}.`;
  if (event.type === 'promoteRelease') return `Someone runs landfall promote ${stage}: ${subject}`;
  if (event.type === 'edit') return `The spec of ${stage} is edited: ${JSON.stringify(event.settings)}.`;
  return describeAppEvent({ ...event, app: stage }, subject);
}

export function describeEvent(event: ReleaseEvent, subject: string): string {
  if ('member' in event) return describeMemberEvent(event, subject);
  if ('stage' in event) return describeStageEvent(event, subject);
  if (!('images' in event)) return describeAppEvent(event, subject);
  if (event.type !== 'release')
    return event.type === 'moveTagsBack'
      ? `The tags go back to ${subject}.`
      : `${subject} is deleted from the registry.`;
  return `Pushed: ${subject}. The first ${behaviours[event.behaviour]}${event.defect ? `, but ${defects[event.defect]}` : ''}.`;
}

function describeStage({ name, isGroup, worker, hasDaemonSet, probe, takesOnlyA, from, settings }: StageSetup): string {
  const traits = [
    isGroup ? 'a group' : 'one workload',
    ...(worker === 'none' ? [] : [`with a worker ${worker}`]),
    ...(hasDaemonSet ? ['with a DaemonSet'] : []),
    ...(probe ? [] : ['with no probes']),
    ...(takesOnlyA ? ['for image a only'] : []),
    ...from.map((upstream) => `from ${upstream.name}${upstream.afar ? ' in another cluster' : ''}`),
  ];
  const given = Object.entries(settings).filter(([, value]) => value && String(value));
  return `Stage ${name} (${traits.join(', ')}). Spec: ${JSON.stringify(Object.fromEntries(given))}.`;
}

export function describeSetup({ follow, limit, stages }: ReleaseSetup): string[] {
  return [`Follows: ${follow}${limit ? `, ${limit} rollout at a time` : ''}.`, ...stages.map(describeStage)];
}
