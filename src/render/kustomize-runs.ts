import { randomBytes } from 'node:crypto';
import { unique } from '../base/collections.ts';
import { Batches } from './batches.ts';
import { remembered } from './cache.ts';
import { digestOf, type Files, jsonFile, under } from './files.ts';
import { run } from './run.ts';

interface KustomizeJob {
  files: Files;
  folder: string;
}

/** Go reads field names in any case, by Unicode's rules. */
export const folded = (key: string): string => key.toUpperCase().toLowerCase();

function uses(files: Files, fields: readonly string[]): boolean {
  const kustomizations = [...files].filter(([path]) => path.endsWith('/kustomization.yaml'));
  return kustomizations.some(([, content]) =>
    Object.keys(JSON.parse(String(content))).some((key) => fields.includes(folded(key))),
  );
}

/** They are filled in last of all, from any object of the build. */
export const hasVariables = (files: Files): boolean => uses(files, ['vars']);

// Only files of the repository are staged, so there is nothing for kustomize's own restriction to guard.
const alone = ({ files, folder }: KustomizeJob): Promise<string> =>
  run('kustomize', ['build', '--load-restrictor=LoadRestrictionsNone', `./${folder}`], files);

/** Settings that reach beyond their own kustomization, and kinds that take no suffix, cannot be in a shared run. */
function familyOf({ files }: KustomizeJob): string | undefined {
  const contents = [...files.values()];
  const isSmall = contents.reduce((sum, { length }) => sum + length, 0) < 32 * 2 ** 10;
  if (!isSmall || uses(files, ['vars', 'openapi', 'crds', 'configurations', 'sortoptions', 'buildmetadata']))
    return undefined;
  const takesNoSuffix = /kind"?: *"?(Namespace|CustomResourceDefinition|APIService)\b/;
  return contents.some((content) => takesNoSuffix.test(String(content))) ? undefined : '';
}

/** Builds each job as a base, under a suffix that tells its objects from the others' and is then taken off. */
async function together(jobs: readonly KustomizeJob[]): Promise<(string | undefined)[]> {
  const mark = `-${randomBytes(8).toString('hex')}-`;
  const suffixes = new RegExp(`${mark}([0-9]+)x`, 'g');
  const files: Files = new Map(jobs.flatMap((job, position) => [...under(`${position}`, job.files)]));
  for (const [position, { folder }] of jobs.entries()) {
    const nameSuffix = `${mark}${position}x`;
    files.set(`${position}/kustomization.yaml`, jsonFile({ resources: [`./${folder}`], nameSuffix }));
  }
  files.set('kustomization.yaml', jsonFile({ resources: jobs.map((_job, position) => `./${position}`) }));
  const documents = (await alone({ files, folder: '' })).split(/^---\n/m).map((text) => ({
    owners: unique([...text.matchAll(suffixes)].map(([, position]) => Number(position))),
    text: text.replace(suffixes, ''),
  }));
  if (documents.some(({ owners }) => owners.length === 0)) return [];
  return jobs.map((_job, position) => {
    const own = documents.filter(({ owners }) => owners.includes(position));
    // Kustomize took one job's object for what another refers to.
    return own.some(({ owners }) => owners.length > 1) ? undefined : own.map(({ text }) => text).join('---\n');
  });
}

// Kustomize compares each object with every other, so a larger run is slower for each job.
const runs = new Batches<KustomizeJob>({ most: 24, familyOf, alone, together });

export function build(files: Files, folder: string): Promise<string> {
  return remembered(`${digestOf(files)} ${folder}`, () => runs.render({ files: new Map(files), folder }));
}
