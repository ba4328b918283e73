import { invalidArgument } from '../../base/problem.ts';
import { defaultSchedule, parseSchedule, type Schedule } from './schedule.ts';

export interface KeelFlags {
  keelAddress?: string;
  keelHelm?: boolean;
  enable?: string[];
}

export interface KeelOptions {
  address: string;
  hasHelm: boolean;
  hasFlux: boolean;
  polls: boolean;
  /** For what is polled, and names no schedule. */
  usualSchedule: Schedule;
  /** Without it, `/v1/approvals` is not served. */
  login?: { user: string; password: string };
  webhooksNeedLogin: boolean;
  /** The host of the images that JFrog's webhooks name. */
  jfrogHost?: string;
  /** Keel's variables that are set, and that do nothing here. */
  ignored: string[];
}

type Environment = Record<string, string | undefined>;

const notCarried =
  /^((SLACK|HIPCHAT|MATTERMOST|TEAMS|DISCORD|SHOUTRRR|AUTH_PROXY)_\w+|MAIL_(TO|SMTP_SERVER)|WEBHOOK_ENDPOINT|NOTIFICATION_LEVEL|PUBSUB|TOKEN_SECRET|HELM3_PROVIDER|RESTRICTED_NAMESPACE|INSECURE_REGISTRY|DOCKER_REGISTRY_CFG)$/;

/** As Go reads one. */
function switchIn(env: Environment, name: string, usual: boolean): boolean {
  const value = env[name];
  if (!value) return usual;
  if (/^(1|t|true|0|f|false)$/i.test(value)) return /^[1t]/i.test(value);
  throw invalidArgument(`The variable ${name} is "${value}".`, 'Give true or false.');
}

function usualScheduleIn({ POLL_DEFAULTSCHEDULE: text }: Environment): Schedule {
  const schedule = text ? parseSchedule('POLL_DEFAULTSCHEDULE', text, []) : defaultSchedule;
  if (schedule) return schedule;
  throw invalidArgument(`The variable POLL_DEFAULTSCHEDULE is "${text}".`, 'Give a schedule, such as "@every 5m".');
}

/** Keel is set up through variables. Those that concern its port and its polling keep their names. */
export function keelOptions({ keelAddress = ':9300', keelHelm, enable }: KeelFlags, env: Environment): KeelOptions {
  const { BASIC_AUTH_USER: user, BASIC_AUTH_PASSWORD: password, PRIVATE_REGISTRY: jfrogHost } = env;
  const both = 'Set BASIC_AUTH_USER and BASIC_AUTH_PASSWORD.';
  if (!user !== !password) throw invalidArgument(`BASIC_AUTH_${user ? 'PASSWORD' : 'USER'} is empty or not set.`, both);
  if (env.AUTH_MODE?.toLowerCase() === 'external-proxy')
    throw invalidArgument("Landfall takes no proxy's word for a login, as AUTH_MODE asks.", `Remove it. ${both}`);
  const login = user && password ? { user, password } : undefined;
  const webhooksNeedLogin = switchIn(env, 'AUTHENTICATED_WEBHOOKS', false);
  if (webhooksNeedLogin && !login) throw invalidArgument('AUTHENTICATED_WEBHOOKS is set, and there is no login.', both);
  return {
    address: keelAddress,
    hasHelm: keelHelm === true,
    hasFlux: enable?.includes('flux') === true,
    polls: switchIn(env, 'POLL', true),
    usualSchedule: usualScheduleIn(env),
    login,
    webhooksNeedLogin,
    jfrogHost,
    ignored: Object.keys(env).filter((name) => env[name] && notCarried.test(name)),
  };
}
