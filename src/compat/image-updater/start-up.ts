import { readFile } from 'node:fs/promises';
import { invalidArgument, messageOf } from '../../base/problem.ts';
import { configMaps, secrets } from '../../clients/kube/builtin.ts';
import { hasStatus } from '../../clients/kube/errors.ts';
import type { Config } from '../../model/api/config.ts';
import type { Launch } from '../../runtime/feature.ts';
import { mergeRegistriesConf } from './registries-conf/merge.ts';
import {
  configMapName,
  nativeFlags,
  readChoice,
  readSetting,
  registriesKey,
  type SettingSources,
  settingsFrom,
  type UpdaterFlags,
  webhookSettings,
} from './settings.ts';

type UpdaterLaunch = Launch<UpdaterFlags>;
type TextFile = { path: string; text: string };

/** A file that a flag names must exist. The one at Image Updater's usual path need not. */
async function readOptional(given: SettingSources, flag: string, usual: string): Promise<TextFile | undefined> {
  const named = readSetting(given, flag);
  const path = named ?? usual;
  try {
    return { path, text: await readFile(path, 'utf8') };
  } catch (error) {
    if (!named && (error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw invalidArgument(`${path} cannot be read: ${messageOf(error)}.`, `Check --${flag}.`);
  }
}

/** It can name programs, so it is read only where the administrator says that Argo CD or Image Updater is. */
async function readConfigMap({ api, flags, log }: UpdaterLaunch, namespace: string): Promise<Record<string, string>> {
  const isNamed = flags.imageUpdaterNamespace !== undefined;
  const configMap = await api.get(configMaps, { namespace, name: configMapName }).catch((error: unknown) => {
    if (isNamed || !hasStatus(error, 403)) throw error;
    log.warn({ namespace, name: configMapName, error: messageOf(error) }, 'settings not read');
    return undefined;
  });
  if (!configMap && isNamed) {
    const cause = `Namespace ${namespace} has no ConfigMap ${configMapName}.`;
    throw invalidArgument(cause, 'Check --image-updater-namespace.');
  }
  if (configMap) log.info({ namespace, name: configMapName }, 'settings read');
  return configMap?.data ?? {};
}

async function withRegistries({ config, log }: UpdaterLaunch, given: SettingSources): Promise<Config> {
  const file = await readOptional(given, 'registries-conf-path', '/app/config/registries.conf');
  const merged = mergeRegistriesConf(config, file?.text ?? given.configMap[registriesKey] ?? '', file?.path);
  for (const why of merged.notes) log.warn({ setting: registriesKey, why }, 'setting has no effect');
  return { ...merged.config, allowCredentials: { scripts: ['/scripts'], ...config.allowCredentials } };
}

async function webhooksOf(launch: UpdaterLaunch, home: string, given: SettingSources): Promise<Config['webhooks']> {
  const { api, log, config } = launch;
  if (readSetting(given, 'enable-webhook') !== 'true') return config.webhooks;
  const ignore = (why: string): void => log.warn({ setting: 'enable-webhook', why }, 'setting has no effect');
  if (config.webhooks) {
    ignore("Landfall's configuration has a webhooks section of its own");
    return config.webhooks;
  }
  const stored = await api.get(secrets, { namespace: home, name: 'argocd-image-updater-secret' });
  const settings = webhookSettings(given, stored);
  if (settings.receivers.length === 0) ignore('no sender has a secret, and webhook-require-secret is on');
  return settings;
}

/** Gathers Image Updater's settings from flags, variables, files and its ConfigMap, and says them in Landfall's terms. */
export async function adaptToImageUpdater(launch: UpdaterLaunch): Promise<UpdaterLaunch> {
  const { flags, config, log } = launch;
  const argoCdNamespace = (given: SettingSources): string =>
    config.argocd?.namespace ?? readSetting(given, 'argocd-namespace') ?? flags.namespace ?? 'argocd';
  const outside: SettingSources = { flags, env: process.env, configMap: {} };
  const home = flags.imageUpdaterNamespace ?? argoCdNamespace(outside);
  const given: SettingSources = {
    ...outside,
    configMap: await readConfigMap(launch, home),
    template: (await readOptional(outside, 'git-commit-message-path', '/app/config/commit.template'))?.text,
  };
  const settings = settingsFrom(given);
  for (const entry of settings.unsupported) log.warn(entry, 'setting has no effect');
  const key = readSetting(given, 'git-commit-signing-key');
  const format = readChoice(given, 'git-commit-signing-method', ['openpgp', 'ssh']) ?? 'openpgp';
  const argocd = { ...(key && { signing: { format, key } }), ...config.argocd, namespace: argoCdNamespace(given) };
  const webhooks = await webhooksOf(launch, home, given);
  return {
    ...launch,
    flags: { ...flags, ...nativeFlags(given), imageUpdater: settings },
    config: { ...(await withRegistries(launch, given)), argocd, webhooks },
  };
}
