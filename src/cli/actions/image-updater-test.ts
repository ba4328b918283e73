import { subscribe } from 'node:diagnostics_channel';
import { readFile } from 'node:fs/promises';
import { invalidArgument, messageOf } from '../../base/problem.ts';
import type { RequestRecord } from '../../clients/registry/endpoint.ts';
import { settingsFor } from '../../clients/registry/route.ts';
import { parseCredentialSource } from '../../compat/image-updater/registries-conf/source.ts';
import { orderOfStrategy, patternOfAllowTags } from '../../compat/image-updater/registries-conf/strategy.ts';
import type { Config } from '../../model/api/config.ts';
import { isTag, type Repository } from '../../model/image/reference.ts';
import type { SelectionOptions } from './selection.ts';

/** The flags of Argo CD Image Updater's `test`, which `resolve` takes beside its own. */
export interface TestOptions {
  updateStrategy?: string;
  semverConstraint?: string;
  allowTags?: string;
  ignoreTags?: string[];
  platforms?: string[];
  credentials?: string;
  registriesConfPath?: string;
  rateLimit?: string;
  loglevel?: string;
}

/** The same in Landfall's flags. `follow` is the one tag of the `digest` strategy. */
export function nativeFlags(
  flags: SelectionOptions & TestOptions,
  tag?: string,
): SelectionOptions & { follow?: string } {
  const { updateStrategy, semverConstraint, allowTags, ignoreTags, platforms } = flags;
  const strategy = updateStrategy === undefined ? undefined : orderOfStrategy(updateStrategy);
  const platform = platforms ?? flags.platform;
  if (strategy === 'digest') {
    const follow = semverConstraint ?? tag;
    if (follow && isTag(follow)) return { platform, follow };
    throw invalidArgument('The digest strategy follows one tag, and none is named.', 'Add it, as in IMAGE:latest.');
  }
  const order = strategy ?? flags.order ?? (allowTags === undefined ? undefined : 'semver');
  return {
    ...flags,
    order,
    platform,
    // Image Updater's other strategies take no notice of a range.
    semver: flags.semver ?? ((order ?? 'semver') === 'semver' ? semverConstraint : undefined),
    allow: allowTags === undefined ? flags.allow : patternOfAllowTags(allowTags),
    ignore: ignoreTags ?? flags.ignore,
  };
}

async function withRegistriesConf(config: Config, path: string): Promise<Config> {
  const { mergeRegistriesConf } = await import('../../compat/image-updater/registries-conf/merge.ts');
  const content = await readFile(path).catch((error: unknown) => {
    throw invalidArgument(`${path} cannot be read: ${messageOf(error)}.`, 'Check the path.');
  });
  const merged = mergeRegistriesConf(config, content, path);
  for (const note of merged.notes) process.stderr.write(`${note}\n`);
  return merged.config;
}

function withRateLimit(config: Config, repository: Repository, limit: string): Config {
  if (!/^-?[0-9]+$/.test(limit))
    throw invalidArgument(`--rate-limit does not take "${limit}".`, 'Give a whole number.');
  const { registries = [] } = config;
  const settings = settingsFor(registries, repository) ?? { host: repository.registry };
  const limited = { ...settings, requestsPerSecond: Number(limit) > 0 ? Number(limit) : undefined };
  return { ...config, registries: [limited, ...registries.filter((other) => other !== settings)] };
}

export async function configForTest(given: Config, flags: TestOptions, repository: Repository): Promise<Config> {
  let config = flags.registriesConfPath ? await withRegistriesConf(given, flags.registriesConfPath) : given;
  if (flags.rateLimit !== undefined) config = withRateLimit(config, repository, flags.rateLimit);
  if (flags.credentials === undefined) return config;
  const scope = { name: 'of --credentials', hosts: [repository.registry], namespaces: ['*'] };
  return { ...config, credentials: [{ ...scope, ...parseCredentialSource(flags.credentials) }] };
}

export function traceRequests({ loglevel }: TestOptions): void {
  if (loglevel !== 'debug' && loglevel !== 'trace') return;
  subscribe('landfall:registry-request', (message) => {
    const { method, host, path, status, durationMs } = message as RequestRecord;
    process.stderr.write(`${method} ${host}${path}: ${status || 'no answer'} in ${Math.round(durationMs)} ms\n`);
  });
}
