import { checkMessageTemplate } from '../../adapters/writers/git/templates.ts';
import { durationPattern, parseDuration } from '../../base/duration.ts';
import { camelCase } from '../../base/flags.ts';
import { valueAt } from '../../base/json.ts';
import { invalidArgument, type Refusal } from '../../base/problem.ts';
import { didYouMean, oneLine } from '../../base/text.ts';
import { secretValue } from '../../clients/kube/secrets.ts';
import type { KubeObject, Secret } from '../../model/api/objects.ts';
import type { Receiver, WebhookSettings } from '../../model/api/registry-config.ts';
import { parseSelector, selects } from '../../model/api/selector.ts';
import { compileGlob } from '../../model/select/glob.ts';
import type { ControllerFlags } from '../../runtime/feature.ts';
import { updaterOptions, webhookSenders } from './options.ts';
import type { Defaults } from './translate.ts';

export const configMapName = 'argocd-image-updater-config';
export const registriesKey = 'registries.conf';
export const templateKey = 'git.commit-message-template';

type Texts = Readonly<Record<string, string | undefined>>;

/** The flags that are read by name. Those of `updaterOptions` are found through that table. */
export interface UpdaterFlags extends Partial<ControllerFlags> {
  selector?: string;
  requireUseAnnotations?: boolean;
  imageUpdaterNamespace?: string;
  metricsAddress?: string;
  healthAddress?: string;
  /** No flag: what `configure` made of all the sources. */
  imageUpdater?: UpdaterSettings;
}

export interface SettingSources {
  flags: UpdaterFlags;
  env: Texts;
  configMap: Texts;
  /** The commit template, where a file holds one. */
  template?: string;
}

export interface UpdaterSettings {
  mode: 'serve' | 'once' | 'dry-run';
  defaults: Defaults;
  events: boolean;
  /** Whether the selectors hand this Application to Landfall. */
  serves(app: KubeObject): boolean;
  /** What was set and has no effect. */
  unsupported: { setting: string; why: string }[];
}

/** The subject is Image Updater's, as CI rules often match it. */
const defaultMessage = `build: automatic update of {{ .AppName }}

{{ range .AppChanges }}{{ .Image }}: {{ .OldTag }} -> {{ .NewTag }}
{{ end }}`;

const noValue = (value: string, from: string | undefined, fix: string): Refusal =>
  invalidArgument(`"${oneLine(value, 50)}" is no value for ${from}.`, fix);

/** A flag, else its variable, else its ConfigMap key. */
function find({ flags, env, configMap }: SettingSources, name: string): { value: string; from: string } | undefined {
  const { variable, key, isSwitch } = updaterOptions.find(({ flag }) => flag === name) ?? {};
  const candidates: [unknown, string][] = [
    [valueAt(flags, [camelCase(name)]), `--${name}`],
    [variable && env[variable], `${variable}`],
    [key && configMap[key], `the ConfigMap key ${key}`],
  ];
  const [given, from = ''] = candidates.find(([value]) => value !== undefined && `${value}`.trim() !== '') ?? [];
  if (given === undefined) return undefined;
  const value = `${given}`.trim();
  if (!isSwitch) return { value, from };
  if (/^(true|false)$/i.test(value)) return { value: value.toLowerCase(), from };
  throw noValue(value, from, 'Write true or false.');
}

export const readSetting = (given: SettingSources, flag: string): string | undefined => find(given, flag)?.value;

/** Gives a setting that must be one of these. */
export function readChoice<T extends string>(
  given: SettingSources,
  flag: string,
  choices: readonly T[],
): T | undefined {
  const found = find(given, flag);
  const choice = choices.find((candidate) => candidate === found?.value.toLowerCase());
  if (!found || choice) return choice;
  throw noValue(found.value, found.from, `Write one of ${choices.join(', ')}.`);
}

function intervalOf(given: SettingSources): string {
  const { value = '2m', from } = find(given, 'interval') ?? {};
  if (durationPattern.test(value)) return value;
  throw noValue(value, from, 'Write a duration, such as 90s or 2m.');
}

function servedBy(given: SettingSources): UpdaterSettings['serves'] {
  const listIn = (flag: string): string[] => (readSetting(given, flag) ?? '').split(/\s*,\s*/).filter(Boolean);
  const labels = [given.flags.selector, readSetting(given, 'match-application-label')].filter(Boolean).join(',');
  const selector = labels ? parseSelector(labels) : undefined;
  const names = listIn('match-application-name').map(compileGlob);
  const namespaces = [...listIn('watch-namespaces'), ...listIn('application-namespace')].map(compileGlob);
  const passes = (globs: typeof names, text = ''): boolean => globs.length === 0 || globs.some((glob) => glob(text));
  return ({ metadata }) =>
    selects(selector, metadata.labels) && passes(names, metadata.name) && passes(namespaces, metadata.namespace);
}

function unsupportedIn(given: SettingSources): UpdaterSettings['unsupported'] {
  const set = updaterOptions.flatMap(({ flag, description, unsupported, harmless }) => {
    const found = unsupported && find(given, flag);
    return found && found.value !== harmless ? { setting: found.from, why: description } : [];
  });
  const keys = [registriesKey, templateKey, ...updaterOptions.flatMap(({ key }) => key ?? [])];
  const unknown = Object.keys(given.configMap)
    .filter((key) => !keys.includes(key))
    .map((key) => ({ setting: `the ConfigMap key ${key}`, why: `there is no such setting.${didYouMean(key, keys)}` }));
  const timeout = { setting: 'ARGOCD_EXEC_TIMEOUT', why: "Git commands have Landfall's own time limits" };
  return [...set, ...unknown, ...(given.env.ARGOCD_EXEC_TIMEOUT ? [timeout] : [])];
}

/** Throws for a value that cannot be used. */
export function settingsFrom(given: SettingSources): UpdaterSettings {
  const read = (flag: string): string | undefined => readSetting(given, flag);
  const isOn = (flag: string): boolean => read(flag) === 'true';
  const interval = intervalOf(given);
  const isOnce = isOn('once') || parseDuration(interval) === 0;
  const message = given.template?.trim() || given.configMap[templateKey]?.trim() || defaultMessage;
  checkMessageTemplate(message);
  const author = {
    name: read('git-commit-user') ?? 'argocd-image-updater',
    email: read('git-commit-email') ?? 'noreply@argoproj.io',
  };
  return {
    mode: isOn('dry-run') ? 'dry-run' : isOnce ? 'once' : 'serve',
    defaults: {
      interval: isOnce ? '2m' : interval,
      commit: { author, message, signOff: isOn('git-commit-sign-off') || undefined },
      requireUseAnnotations: given.flags.requireUseAnnotations === true,
    },
    events: !isOn('disable-kube-events'),
    serves: servedBy(given),
    unsupported: unsupportedIn(given),
  };
}

function wholeNumber(given: SettingSources, flag: string): number | undefined {
  const text = readSetting(given, flag);
  if (text === undefined || /^[0-9]+$/.test(text)) return text === undefined ? undefined : Number(text);
  throw invalidArgument(`The setting ${flag} is "${text}".`, 'Write a whole number.');
}

/** `stored` is the Secret `argocd-image-updater-secret`, whose keys count where no flag or variable is set. */
export function webhookSettings(given: SettingSources, stored: Secret | undefined): WebhookSettings {
  const read = (flag: string): string | undefined => readSetting(given, flag);
  const receivers = Object.entries(webhookSenders).flatMap(([name, type]): Receiver[] => {
    const secret = read(`${name}-webhook-secret`) ?? (stored && secretValue(stored, `webhook.${name}-secret`)?.trim());
    if (secret) return [{ type, secret }];
    return read('webhook-require-secret') === 'false' ? [{ type, unauthenticated: true }] : [];
  });
  const tlsVersion = (flag: string): '1.2' | '1.3' => readChoice(given, flag, ['1.2', '1.3']) ?? '1.3';
  const tls = read('disable-tls') !== 'true' && {
    ...{ certFile: '/app/config/tls/tls.crt', keyFile: '/app/config/tls/tls.key', selfSigned: true },
    minVersion: tlsVersion('tlsminversion'),
    maxVersion: tlsVersion('tlsmaxversion'),
    ciphers: read('tlsciphers')?.split(':'),
  };
  return {
    address: `:${wholeNumber(given, 'webhook-port') ?? 8082}`,
    pushesPerHour: wholeNumber(given, 'webhook-ratelimit-allowed') || undefined,
    ...tls,
    receivers,
  };
}

/** Landfall's own flags, where one of Image Updater's stands for them. Its own win. */
export function nativeFlags(given: SettingSources): UpdaterFlags {
  const { flags } = given;
  const read = (flag: string): string | undefined => readSetting(given, flag);
  const addressIn = (addressFlag: string, portFlag: string): string | undefined => {
    const address = read(addressFlag) ?? (read(portFlag) && `:${read(portFlag)}`);
    return address === '0' || address === ':0' ? undefined : address;
  };
  const level = readChoice(given, 'loglevel', ['trace', 'debug', 'info', 'warn', 'error'])?.replace('trace', 'debug');
  return {
    logLevel: flags.logLevel === 'info' ? (level ?? 'info') : flags.logLevel,
    leaderElect: flags.leaderElect !== false && read('leader-election') !== 'false',
    leaseNamespace: flags.leaseNamespace ?? read('leader-election-namespace'),
    metricsAddress: flags.metricsAddress ?? addressIn('metrics-bind-address', 'metrics-port'),
    healthAddress: addressIn('health-probe-bind-address', 'health-port'),
  };
}
