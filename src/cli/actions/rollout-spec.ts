import { parseDuration } from '../../base/duration.ts';
import { valueAt } from '../../base/json.ts';
import { invalidArgument } from '../../base/problem.ts';
import type { Place } from '../../model/api/place.ts';
import type { ImageSpec, PrePullSpec, RolloutSpec } from '../../model/api/rollout-spec.ts';
import { parseReference } from '../../model/image/reference.ts';
import type { ClusterOptions, OutputOptions } from '../define.ts';
import { parseTarget, readDocuments } from '../session.ts';
import type { GitOptions } from './git-spec.ts';
import { gitOf } from './git-spec.ts';
import type { SelectionOptions } from './selection.ts';
import { selectionOf } from './selection.ts';

export interface RolloutOptions extends ClusterOptions, OutputOptions, SelectionOptions, GitOptions {
  filename?: string;
  container?: string[];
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
  prePull?: PrePullSpec['nodes'];
}

export interface GivenSpec {
  spec: RolloutSpec;
  /** From the file, if it names one. */
  namespace?: string;
}

function placeOf({ container: containers, component, path, tagPath }: RolloutOptions): Place | undefined {
  if (tagPath && !path)
    throw invalidArgument('--tag-path needs --path.', 'Name the field that holds the repository too.');
  const given = Object.entries({ containers, component, path, tagPath }).filter(([, value]) => value !== undefined);
  return given.length > 0 ? Object.fromEntries(given) : undefined;
}

async function imagesOf(references: string[], flags: RolloutOptions): Promise<ImageSpec[]> {
  const shared = {
    select: await selectionOf(flags),
    pin: flags.pin === false ? false : undefined,
    at: placeOf(flags),
  };
  if (references.length === 0) return [{ name: '', image: '', ...shared }];
  const names = new Set<string>();
  return references.map((argument, position) => {
    const [, container, image = argument] = /^([a-z0-9-]+)=(.*)$/.exec(argument) ?? [];
    const last = container ?? parseReference(image).repository.split('/').at(-1) ?? '';
    const name = names.has(last) ? `${last}-${position + 1}` : last;
    names.add(name);
    return { name, image, ...shared, ...(container && { at: { containers: [container] } }) };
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
  return { spec, namespace: namespace === undefined ? undefined : String(namespace) };
}

async function baseSpec(target: string | undefined, images: string[], flags: RolloutOptions): Promise<GivenSpec> {
  if (!flags.filename) {
    if (!target) throw invalidArgument('There is no target.', 'Name one, like deploy/api, or pass -f FILE.');
    return { spec: { target: parseTarget(target), images: await imagesOf(images, flags) } };
  }
  if (target || placeOf(flags) || (await selectionOf(flags))) {
    throw invalidArgument(
      'The file names the target and the images.',
      'Pass either -f FILE, or a target with its flags.',
    );
  }
  const given = await specInFile(flags.filename);
  if (given.namespace && flags.namespace && given.namespace !== flags.namespace) {
    throw invalidArgument(`The file is for namespace ${given.namespace}, not ${flags.namespace}.`, 'Drop -n.');
  }
  if (flags.pin === false) for (const image of given.spec.images) image.pin = false;
  return given;
}

/** Turns arguments and flags into the spec of an `ImageRollout`. Flags win over a file. */
export async function specOf(target: string | undefined, images: string[], flags: RolloutOptions): Promise<GivenSpec> {
  const { spec, namespace } = await baseSpec(target, images, flags);
  for (const { image } of spec.images) if (image || images.length > 0) parseReference(image);
  for (const duration of [flags.timeout, flags.soak]) if (duration !== undefined) parseDuration(duration);
  if (flags.prePull) spec.prePull = { ...spec.prePull, nodes: flags.prePull };
  const onFailure = flags.onFailure && (flags.onFailure.toLowerCase() === 'rollback' ? 'RollBack' : 'Hold');
  const verify = {
    timeout: flags.timeout ?? spec.verify?.timeout,
    soak: flags.soak ?? spec.verify?.soak,
    onFailure: onFailure || spec.verify?.onFailure,
  };
  return {
    namespace,
    spec: {
      ...spec,
      verify,
      git: gitOf(flags, spec.git),
      dryRun: flags.dryRun ?? spec.dryRun,
      forceLive: flags.forceLive ?? spec.forceLive,
    },
  };
}
