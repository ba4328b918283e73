import { isKnownKind } from '../../adapters/targets/kinds.ts';
import { unique } from '../../base/collections.ts';
import { parseDuration } from '../../base/duration.ts';
import { valueAt } from '../../base/json.ts';
import { invalidArgument } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';
import type { ForgeName, GitSpec } from '../../model/api/git.ts';
import type { Place } from '../../model/api/place.ts';
import type { ImageSpec, PrePullSpec, RolloutSpec } from '../../model/api/rollout-spec.ts';
import { checkTargetSpec } from '../../model/api/target.ts';
import type { PreflightCheck } from '../../model/api/waivers.ts';
import { parseReference } from '../../model/image/reference.ts';
import type { ClusterOptions, OutputOptions } from '../define.ts';
import { type GroupOptions, parseGroup, parseTarget, readDocuments } from '../session.ts';
import { entryNamer } from './entry-names.ts';
import { type ReleaseOptions, withReleaseFlags } from './release-flags.ts';
import type { SelectionOptions } from './selection.ts';
import { selectionOf } from './selection.ts';

interface GitOptions {
  git?: boolean;
  gitRepository?: string;
  gitBranch?: string;
  gitPath?: string;
  gitFile?: string;
  gitSharedWith?: string[];
  gitChart?: string;
  gitRelease?: string;
  gitValues?: string[];
  gitMessage?: string;
  gitPushBranch?: string;
  gitPushOption?: string[];
  pullRequest?: boolean;
  gitProvider?: ForgeName;
  gitApiUrl?: string;
}

export interface RolloutOptions
  extends ClusterOptions,
    OutputOptions,
    SelectionOptions,
    GitOptions,
    GroupOptions,
    ReleaseOptions {
  filename?: string;
  from?: string;
  fromContext?: string;
  container?: string[];
  replaces?: string;
  component?: string;
  path?: string;
  tagPath?: string;
  timeout?: string;
  soak?: string;
  dryRun?: boolean;
  wait?: boolean;
  pin?: boolean;
  onFailure?: string;
  forceLive?: boolean;
  waive?: PreflightCheck[];
  prePull?: PrePullSpec['nodes'];
}

export interface GivenSpec {
  spec: RolloutSpec;
  /** From the file, if it names one. */
  namespace?: string;
}

function setOnly<T extends object>(fields: T): Partial<T> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Partial<T>;
}

/** Lays the flags over a file's `spec.git`. Any one of them means Git, so that none is ignored for a live write. */
function gitOf(flags: GitOptions, inFile: GitSpec | undefined): GitSpec | undefined {
  const forge = setOnly({ provider: flags.gitProvider, apiUrl: flags.gitApiUrl });
  const isRequest = flags.pullRequest || inFile?.pullRequest;
  if (!isRequest && Object.keys(forge).length > 0)
    throw invalidArgument('--git-provider and --git-api-url are for a pull request.', 'Add --pull-request.');
  // An unset variable in a script must not turn into the default branch, or the whole repository.
  if (flags.gitBranch === '') throw invalidArgument('--git-branch is empty.', 'Name a branch, or drop the flag.');
  if (flags.gitPushBranch === '')
    throw invalidArgument('--git-push-branch is empty.', 'Name a branch, or drop the flag.');
  if (flags.gitPath === '') throw invalidArgument('--git-path is empty.', 'Name a folder, or drop the flag.');
  const helm = setOnly({ chart: flags.gitChart, releaseName: flags.gitRelease, valuesFiles: flags.gitValues });
  const given = setOnly({
    repository: flags.gitRepository,
    branch: flags.gitBranch,
    path: flags.gitPath,
    file: flags.gitFile,
    sharedWith: flags.gitSharedWith,
    message: flags.gitMessage,
    pushBranch: flags.gitPushBranch,
    pushOptions: flags.gitPushOption,
    helm: Object.keys(helm).length > 0 ? { ...inFile?.helm, ...helm } : undefined,
    pullRequest: isRequest ? { ...inFile?.pullRequest, ...forge } : undefined,
  });
  return flags.git || inFile || Object.keys(given).length > 0 ? { ...inFile, ...given } : undefined;
}

function placeOf({ container: containers, component, path, tagPath }: RolloutOptions): Place | undefined {
  if (tagPath && !path)
    throw invalidArgument('--tag-path needs --path.', 'Name the field that holds the repository too.');
  const given = setOnly({ containers, component, path, tagPath });
  return Object.keys(given).length > 0 ? given : undefined;
}

async function imagesOf(references: string[], flags: RolloutOptions): Promise<ImageSpec[]> {
  const shared = {
    select: await selectionOf(flags),
    pin: flags.pin === false ? false : undefined,
    at: placeOf(flags),
    replaces: flags.replaces,
  };
  if (flags.replaces !== undefined && references.length !== 1)
    throw invalidArgument('--replaces goes with one image.', 'Name the image that takes its place, and no other.');
  if (references.length === 0) return [{ name: '', image: '', ...shared }];
  const nameEntry = entryNamer();
  return references.map((argument, position) => {
    const [, container, image = argument] = /^([a-z0-9-]+)=(.*)$/.exec(argument) ?? [];
    const last = container ?? parseReference(image).repository.split('/').at(-1) ?? '';
    const name = nameEntry(last, position);
    // Targets tell entries apart by their place, so each has its own.
    return { name, image, ...shared, at: container ? { containers: [container] } : placeOf(flags) };
  });
}

async function specInFile(path: string): Promise<GivenSpec> {
  const [{ rolloutSpecSchema }, { validate }] = await Promise.all([
    import('../../model/api/rollout-spec.ts'),
    import('../../model/api/fields.ts'),
  ]);
  const rollouts = (await readDocuments(path)).filter((document) => valueAt(document, ['kind']) === 'ImageRollout');
  if (rollouts.length !== 1)
    throw invalidArgument(`${path} holds ${rollouts.length} ImageRollouts.`, 'Give a file with exactly one.');
  const namespace = valueAt(rollouts[0], ['metadata', 'namespace']);
  const spec = validate(rolloutSpecSchema, valueAt(rollouts[0], ['spec']), `The spec in ${path}`);
  checkTargetSpec(spec.target);
  return { spec, namespace: namespace === undefined ? undefined : String(namespace) };
}

/** With `-l`, the argument in the target's place is an image too. `deploy/api` would pass for one on Docker Hub. */
function imagesOfGroup(first: string | undefined, rest: string[]): string[] {
  const images = first === undefined ? rest : [first, ...rest];
  const named = images.find((image) => /^[^/]+\/[^/:@]+$/.test(image) && isKnownKind(image.split('/')[0] ?? ''));
  if (!named) return images;
  const fix = `Pass either KIND/NAME or -l. For an image of that name, write docker.io/${named}.`;
  throw invalidArgument(`With -l each argument is an image, and ${named} names an object.`, fix);
}

async function baseSpec(target: string | undefined, images: string[], flags: RolloutOptions): Promise<GivenSpec> {
  const group = parseGroup(flags);
  if (!flags.filename) {
    if (group) return { spec: { target: group, images: await imagesOf(imagesOfGroup(target, images), flags) } };
    if (!target)
      throw invalidArgument('There is no target.', 'Name one, like deploy/api, or pass -l SELECTOR or -f FILE.');
    return { spec: { target: parseTarget(target), images: await imagesOf(images, flags) } };
  }
  if (target || group || placeOf(flags) || flags.replaces || (await selectionOf(flags))) {
    const cause = 'The file names the target and the images.';
    throw invalidArgument(cause, 'Pass either -f FILE, or a target with its flags.');
  }
  const given = await specInFile(flags.filename);
  if (given.namespace && flags.namespace && given.namespace !== flags.namespace) {
    throw invalidArgument(`The file is for namespace ${given.namespace}, not ${flags.namespace}.`, 'Drop -n.');
  }
  if (flags.pin === false) for (const image of given.spec.images) image.pin = false;
  return given;
}

/** With `--from` the upstream says which images, so nothing else may. */
function checkFromFlags({ images: [first] }: RolloutSpec, flags: RolloutOptions): void {
  const { from, fromContext } = flags;
  if (from === undefined) {
    if (fromContext === undefined) return;
    throw invalidArgument('--from-context needs --from.', 'Name the namespace there, like --from staging.');
  }
  if (!/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(from))
    throw invalidArgument(`--from takes a namespace, not "${oneLine(from, 100)}".`, 'Write it like --from staging.');
  if (fromContext === '') throw invalidArgument('--from-context is empty.', 'Name a context, or drop the flag.');
  const rivals = {
    '-f': flags.filename,
    'an IMAGE': first?.image,
    'a flag that chooses a tag': first?.select,
    '--same-tag': flags.sameTag,
    '--no-pin': flags.pin === false,
  };
  const [rival] = Object.entries(rivals).find(([, value]) => value) ?? [];
  if (rival)
    throw invalidArgument(
      `--from takes the digests that run there, so it does not go with ${rival}.`,
      'Drop one of the two.',
    );
}

/** Turns arguments and flags into the spec of an `ImageRollout`. Flags win over a file. */
export async function specOf(target: string | undefined, images: string[], flags: RolloutOptions): Promise<GivenSpec> {
  const { spec, namespace } = await baseSpec(target, images, flags);
  checkFromFlags(spec, flags);
  for (const { image } of spec.images) if (image || images.length > 0) parseReference(image);
  for (const duration of [flags.timeout, flags.soak]) if (duration !== undefined) parseDuration(duration);
  if (flags.waive) spec.preflight = { waive: unique([...(spec.preflight?.waive ?? []), ...flags.waive]) };
  if (flags.prePull) spec.prePull = { ...spec.prePull, nodes: flags.prePull };
  const onFailure = flags.onFailure && (flags.onFailure.toLowerCase() === 'rollback' ? 'RollBack' : 'Hold');
  const verify = {
    ...spec.verify,
    timeout: flags.timeout ?? spec.verify?.timeout,
    soak: flags.soak ?? spec.verify?.soak,
    onFailure: onFailure || spec.verify?.onFailure,
  };
  const { dryRun = spec.dryRun, forceLive = spec.forceLive } = flags;
  const git = gitOf(flags, spec.git);
  return { namespace, spec: withReleaseFlags({ ...spec, verify, git, dryRun, forceLive }, flags) };
}
