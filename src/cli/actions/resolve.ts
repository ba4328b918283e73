import { unique } from '../../base/collections.ts';
import { invalidArgument, Refusal } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { KubeApi } from '../../clients/kube/api.ts';
import { loadConnection } from '../../clients/kube/kubeconfig.ts';
import { SecretReader } from '../../clients/kube/secrets.ts';
import { lookupFor } from '../../clients/lookups.ts';
import { chooseTag, missingPlatforms, type TagChoice } from '../../clients/registry/choose.ts';
import type { Lookup } from '../../clients/registry/lookup.ts';
import { NoChoice } from '../../clients/registry/no-choice.ts';
import { createServices } from '../../clients/services.ts';
import type { Selection } from '../../model/api/selection.ts';
import { formatPlatform, parsePlatform } from '../../model/image/platform.ts';
import type { Reference } from '../../model/image/reference.ts';
import { formatReference, joinReference, parseReference, splitReference } from '../../model/image/reference.ts';
import type { ClusterOptions, OutputOptions } from '../define.ts';
import { loadConfig } from '../session.ts';
import { printJson, printResult, problemLines } from '../views/print.ts';
import { resolutionLines, skippedLines } from '../views/resolve.ts';
import { configForTest, nativeFlags, type TestOptions, traceRequests } from './image-updater-test.ts';
import { choosesTag, type SelectionOptions, selectionOf } from './selection.ts';
import { streamScope } from './stream-scope.ts';

type ResolveOptions = SelectionOptions & TestOptions & ClusterOptions & OutputOptions;
type ResolvedTag = Omit<TagChoice, 'tag'> & { tag?: string };

/** Connects only if a login is kept in a Secret. */
function secretsOnDemand(flags: ClusterOptions): Pick<SecretReader, 'get'> {
  let reader: Promise<SecretReader> | undefined;
  return {
    async get(named, freshness) {
      reader ??= loadConnection(flags).then((connection) => new SecretReader(new KubeApi(connection)));
      return (await reader).get(named, freshness);
    },
  };
}

async function follow(lookup: Lookup, reference: Reference, platforms: string[] = []): Promise<ResolvedTag> {
  const tag = reference.tag ?? (reference.digest ? undefined : 'latest');
  const digest = await lookup.resolve(reference);
  const missing = await missingPlatforms(lookup, reference, digest, platforms.map(parsePlatform));
  if (missing.length === 0) return { tag, digest, warnings: [], skipped: () => [] };
  const cause = `${formatReference({ ...reference, tag })} has no build for ${listed(missing)}.`;
  throw new Refusal({ reason: 'PlatformMissing', cause, fix: 'Build it for that platform, or choose another tag.' });
}

function choose(lookup: Lookup, reference: Reference, selection: Selection): Promise<ResolvedTag> {
  if (reference.digest && !reference.tag) {
    throw invalidArgument('A digest is exact, so there is nothing to select.', 'Drop the digest or the selection.');
  }
  const { tag: running, digest: runningDigest } = reference;
  return chooseTag(lookup, { repository: reference, selection, running, runningDigest, platforms: async () => [] });
}

function reportNoChoice({ problem, skipped }: NoChoice, { output }: OutputOptions): number {
  if (output === 'json') printJson({ ...problem, skipped: skipped() });
  const losers = output === 'json' ? [] : skippedLines(skipped(), output === 'wide');
  process.stderr.write(`${[...problemLines(problem, process.stderr), ...losers].join('\n')}\n`);
  return 1;
}

export async function resolve([argument]: [string], flags: ResolveOptions): Promise<number> {
  const native = nativeFlags(flags, splitReference(argument).tag);
  const selection = choosesTag(native) ? await selectionOf(native) : undefined;
  const { image: named, home } = await streamScope(argument, flags);
  const reference = { ...parseReference(named), ...(native.follow && { tag: native.follow, digest: undefined }) };
  const config = await configForTest(await loadConfig(flags.config), flags, reference);
  const services = createServices({ actor: 'person', config });
  const lookup = lookupFor(services, { home, secrets: secretsOnDemand(flags), maxAgeMs: Number.POSITIVE_INFINITY });
  traceRequests(flags);
  try {
    const found = await (selection ? choose(lookup, reference, selection) : follow(lookup, reference, native.platform));
    const { tag, digest, warnings } = found;
    const { builds } = await lookup.contentOf(reference, digest);
    const resolution = {
      image: joinReference({ name: splitReference(named).name, tag, digest }),
      ...{ tag, digest, platforms: unique(builds.map(({ platform }) => formatPlatform(platform))) },
      ...{ lookupLogin: lookup.loginUsed, warnings, skipped: found.skipped() },
    };
    for (const warning of warnings) process.stderr.write(`${problemLines(warning, process.stderr).join('\n')}\n`);
    printResult(flags, resolution, () => resolutionLines(resolution, flags.output === 'wide'));
    return 0;
  } catch (error) {
    if (error instanceof NoChoice) return reportNoChoice(error, flags);
    throw error;
  }
}
