import { readFile } from 'node:fs/promises';
import type { Log } from '../../base/log.ts';
import { invalidArgument, messageOf } from '../../base/problem.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import { configMaps, secrets } from '../../clients/kube/builtin.ts';
import { hasStatus } from '../../clients/kube/errors.ts';
import type { Config } from '../../model/api/config.ts';
import type { Launch } from '../../runtime/feature.ts';
import { mergeRegistriesConf } from './registries-conf/merge.ts';
import type { UpdaterFlags } from './settings.ts';
import {
  configMapName,
  nativeFlags,
  readChoice,
  readSetting,
  registriesKey,
  type SettingSources,
  settingsFrom,
} from './settings.ts';
import { webhookSettings } from './webhooks.ts';

/** A file that a flag names must exist. The one at Image Updater's usual path need not. */
async function readOptional(
  given: SettingSources,
  flag: string,
  usual: string,
): Promise<{ path: string; text: string } | undefined> {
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
async function readConfigMap(
  api: KubeApi,
  namespace: string,
  isNamed: boolean,
  log: Log,
): Promise<SettingSources['configMap']> {
  const configMap = await api.get(configMaps, { namespace, name: configMapName }).catch((error: unknown) => {
    if (isNamed || !hasStatus(error, 403)) throw error;
    log.warn({ namespace, name: configMapName, error: messageOf(error) }, 'settings not read');
    return undefined;
  });
  if (configMap) log.info({ namespace, name: configMapName }, 'settings read');
  else if (isNamed)
    throw invalidArgument(
      `Namespace ${namespace} has no ConfigMap ${configMapName}.`,
      'Check --image-updater-namespace.',
    );
  return configMap?.data ?? {};
}

async function withRegistries(config: Config, given: SettingSources, log: Log): Promise<Config> {
  const file = await readOptional(given, 'registries-conf-path', '/app/config/registries.conf');
  const merged = mergeRegistriesConf(config, file?.text ?? given.configMap[registriesKey] ?? '', file?.path);
  for (const why of merged.notes) log.warn({ setting: registriesKey, why }, 'setting has no effect');
  return { ...merged.config, allowCredentials: { scripts: ['/scripts'], ...config.allowCredentials } };
}

async function webhooksOf(
  api: KubeApi,
  namespace: string,
  given: SettingSources,
  { webhooks }: Config,
  log: Log,
): Promise<Config['webhooks']> {
  if (readSetting(given, 'enable-webhook') !== 'true') return webhooks;
  const ignore = (why: string): void => log.warn({ setting: 'enable-webhook', why }, 'setting has no effect');
  if (webhooks) {
    ignore("Landfall's configuration has a webhooks section of its own");
    return webhooks;
  }
  const settings = webhookSettings(given, await api.get(secrets, { namespace, name: 'argocd-image-updater-secret' }));
  if (settings.receivers.length === 0) ignore('no sender has a secret, and webhook-require-secret is on');
  return settings;
}

/** Gathers Image Updater's settings from flags, variables, files and its ConfigMap, and says them in Landfall's terms. */
export async function adaptToImageUpdater(launch: Launch<UpdaterFlags>): Promise<Launch<UpdaterFlags>> {
  const { api, flags, config, log } = launch;
  const argoCdNamespace = (given: SettingSources): string =>
    config.argocd?.namespace ?? readSetting(given, 'argocd-namespace') ?? flags.namespace ?? 'argocd';
  const outside: SettingSources = { flags, env: process.env, configMap: {} };
  const home = flags.imageUpdaterNamespace ?? argoCdNamespace(outside);
  const given: SettingSources = {
    ...outside,
    configMap: await readConfigMap(api, home, flags.imageUpdaterNamespace !== undefined, log),
    template: (await readOptional(outside, 'git-commit-message-path', '/app/config/commit.template'))?.text,
  };
  const settings = settingsFrom(given);
  for (const entry of settings.unsupported) log.warn(entry, 'setting has no effect');
  const key = settings.read('git-commit-signing-key');
  const format = readChoice(given, 'git-commit-signing-method', ['openpgp', 'ssh']) ?? 'openpgp';
  const argocd = { ...(key && { signing: { format, key } }), ...config.argocd, namespace: argoCdNamespace(given) };
  const webhooks = await webhooksOf(api, home, given, config, log);
  return {
    ...launch,
    flags: { ...flags, ...nativeFlags(given), imageUpdater: settings },
    config: { ...(await withRegistries(config, given, log)), argocd, webhooks },
  };
}
