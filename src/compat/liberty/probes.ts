type Probe = Record<string, unknown>;
type Role = 'readiness' | 'liveness' | 'startup';

export interface ProbeSettings extends Partial<Record<Role, Probe>> {
  enableFileBased?: boolean;
}

export interface HealthEndpoint {
  port: number;
  scheme: string;
  /** From 1.6 the operator also fills in a probe that has an action of its own. */
  fillsEveryProbe: boolean;
}

const defaults = {
  readiness: { path: '/health/ready', timing: { initialDelaySeconds: 10, failureThreshold: 10 } },
  liveness: { path: '/health/live', timing: { initialDelaySeconds: 60, failureThreshold: 3 } },
  startup: { path: '/health/started', timing: { failureThreshold: 20 } },
};

const actions = ['exec', 'grpc', 'httpGet', 'tcpSocket'];

export const hasAction = (probe: Probe | undefined): boolean => actions.some((action) => probe?.[action]);

/** Go cannot tell 0 or an empty text from a field that is not set. */
const stated = (fields: unknown): Probe =>
  Object.fromEntries(Object.entries(fields ?? {}).filter(([, value]) => value));

/** The scripts come with Liberty's images, and look at the files that the server touches. */
function fileCheck(role: Role, { timeoutSeconds, periodSeconds }: Probe): Probe {
  const patience = role === 'startup' ? `-t ${timeoutSeconds}` : `-p ${periodSeconds}`;
  return { command: ['/bin/sh', '-c', `${role}HealthCheck.sh ${patience}`] };
}

/** The probe that the operator gives the container. It makes none that the application does not list. */
export function probeOf(role: Role, settings: ProbeSettings, endpoint: HealthEndpoint): Probe | undefined {
  const { [role]: given, enableFileBased } = settings;
  const { port, scheme, fillsEveryProbe } = endpoint;
  if (!given || (hasAction(given) && !fillsEveryProbe && !enableFileBased)) return given;
  const { path, timing } = defaults[role];
  const probe: Probe = { periodSeconds: 10, timeoutSeconds: 2, ...timing, ...stated(given) };
  if (enableFileBased) {
    const others = Object.entries(probe).filter(([key]) => !actions.includes(key));
    return { ...Object.fromEntries(others), exec: probe.exec ?? fileCheck(role, probe) };
  }
  if (hasAction(given) && !given.httpGet) return probe;
  return { ...probe, httpGet: { path, port, scheme, ...stated(given.httpGet) } };
}
