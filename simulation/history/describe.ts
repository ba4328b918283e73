import type { AppEvent, AppSetup, AppTrouble, Behaviour, Effect, Event, Setup, Trigger } from './history.ts';

export const behaviours: Record<Behaviour, string> = {
  good: 'works',
  slow: 'starts slowly',
  crash: 'crashes at once',
  crashLater: 'crashes after 40s',
  neverReady: 'never becomes Ready',
};

export const troubles: Record<AppTrouble, string> = {
  outage: 'a service that its containers need at their start is down',
  badMetrics: 'an analysis that ends fails',
  unschedulable: 'no node has room for its pods',
  admissionRefuses: 'admission refuses every change of its images',
  admissionRefusesLate: 'admission passes a dry run, and refuses the change itself',
  pullFails: 'its nodes cannot pull',
  admissionRewrites: 'admission gives its new pods a mirror that serves the first build',
  deployerLate: 'its deployer applies nothing',
  deployerIgnores: 'its deployer records commits as applied, and changes nothing',
  pushQueued: 'its pushes wait in a queue',
  gitDown: 'its Git server is down',
  branchProtected: 'its Git server refuses pushes',
};

const effects: Record<Effect, string> = {
  read: 'a read',
  lookup: 'a registry request',
  status: 'a status update',
  write: 'a write',
  pull: 'the making of a pull pod',
  makeJob: 'the making of a Job',
  patchJob: 'the start or stop of a Job',
  ask: "a check's request",
};

export const fields = (values: object): string =>
  Object.entries(values)
    .map(([name, value]) => `${name}: ${value}`)
    .join(', ');

/** `subject` is what the event turned out to concern, such as a build. */
function describeAppEvent(event: AppEvent, subject: string): string {
  const { app } = event;
  switch (event.type) {
    case 'push':
      return `${subject} is pushed${event.flaw ? ` (${event.flaw})` : ''}. It ${behaviours[event.behaviour]}.`;
    case 'moveTag':
      return `The tags go back to ${subject}.`;
    case 'deleteImage':
      return `${subject} is deleted from the registry.`;
    case 'sign':
      return `${subject} is signed.`;
    case 'hotfix':
      return `Another writer sets ${subject}.`;
    case 'revert':
      return `Another writer reverts the last change of ${app}'s images.`;
    case 'dropHotfix':
      return `The other writer takes its change of ${app} back.`;
    case 'evict':
      return `A pod of ${app} is evicted.`;
    case 'runJob':
      return `A Job of ${app} is started.`;
    case 'merge':
    case 'close':
      return `The pull request of ${app} is ${event.type}d.`;
    case 'suspend':
    case 'unsuspend':
    case 'resume':
    case 'retry':
    case 'undo':
      return `Someone asks to ${event.type} ${app}.`;
    case 'promote':
    case 'abort':
      return `Someone ${event.type}s the Rollout of ${app}.`;
    case 'retryAbort':
      return `Someone has the Rollout of ${app} try again.`;
    case 'approve':
      return `${subject} is approved.`;
    case 'delete':
      return `The rollout ${app} is deleted${event.lingers ? ', and a finalizer keeps it' : ''}.`;
    case 'recreate':
      return `The rollout ${app} is made anew.`;
    case 'scale':
      return `${app} is scaled to ${event.replicas}.`;
    case 'setting':
      return `${app} gets a new revision that ${event.missing ? 'lacks a setting, and so crashes' : 'has all its settings'}.`;
    case 'edit':
      return `The spec of ${app} is edited (${fields(event.settings)}).`;
    case 'command':
      return `Someone runs landfall ${event.observeOnly ? 'wait' : 'rollout'} for ${app}.`;
    default:
      return `For ${event.seconds}s, at ${app}, ${troubles[event.type]}.`;
  }
}

export function describeEvent(event: Event, subject: string): string {
  if ('app' in event) return describeAppEvent(event, subject);
  switch (event.type) {
    case 'pause':
      return 'All rollouts are paused.';
    case 'unpause':
      return 'The pause is lifted.';
    case 'loseAnswer':
      return 'Its answer is lost.';
    case 'failRequest':
      return 'It fails on the way.';
    case 'delayAnswer':
      return 'Its answer takes 8s.';
    case 'crash':
      return `Landfall is killed, and stays down for ${event.seconds}s.`;
    case 'loseLease':
      return `For ${event.seconds}s, Landfall has no fresh Lease.`;
    case 'cutOffUpstreams':
      return `For ${event.seconds}s, the way to upstreams in another cluster is down.`;
    case 'registryDown':
      return `For ${event.seconds}s, the registry answers Landfall ${event.status}.`;
    case 'refuseReads':
      return `For ${event.seconds}s, reads of ${event.kinds} get ${event.status}.`;
    case 'staleCache':
      return `For ${event.seconds}s, watches of ${event.kinds} deliver nothing.`;
    case 'portThrows':
      return `For ${event.seconds}s, ${event.port} throws an unforeseen error.`;
  }
}

export const describeTrigger = ({ side, effect }: Trigger): string => `Just ${side} ${effects[effect]}:`;

function describeApp(app: AppSetup): string {
  const { name, kind, replicas, probe, pinned, twin, writer, remote, fetchesChart, plan, settings } = app;
  const traits = [
    `${replicas} at a time`,
    probe ? 'with a probe' : 'with no probe',
    pinned ? 'pinned to v1' : 'on an unpinned tag at v1',
    ...(twin ? ['with image a in two containers'] : []),
    ...(plan ? [`behind a Rollout with ${fields(plan)}`] : []),
    ...(remote ? ['in another cluster'] : []),
    ...(fetchesChart && writer !== 'live' ? ['with a chart to fetch'] : []),
  ];
  const given = Object.fromEntries(Object.entries(settings).filter(([, value]) => value));
  return `${kind} ${name} (${traits.join(', ')}). Writer: ${writer}. Spec: ${fields(given)}.`;
}

export function describeSetup({ driver, limit, apps }: Setup): string[] {
  return [`Driver: ${driver}${limit ? `, ${limit} rollout at a time` : ''}.`, ...apps.map(describeApp)];
}
