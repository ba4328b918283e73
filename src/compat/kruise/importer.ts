import { invalidArgument } from '../../base/problem.ts';
import { apiVersion, unknownFields } from '../../model/api/fields.ts';
import { controllerOf, type KubeObject } from '../../model/api/objects.ts';
import { parseReference } from '../../model/image/reference.ts';
import type { Imported, Importer } from '../../runtime/feature.ts';
import { parseSpec, withoutNulls } from '../foreign-spec.ts';
import { type ImageListPullJob, type JobSpec, jobSpecSchema, listSpecSchema } from './kinds.ts';
import { kruiseGroup } from './names.ts';
import { pullSpecOf } from './translate.ts';

function convert(object: KubeObject & Record<string, unknown>, all: readonly KubeObject[]): Imported {
  const { name, generateName, namespace, labels, annotations } = object.metadata as KubeObject['metadata'] & {
    generateName?: string;
  };
  if (!name && !generateName) throw invalidArgument(`An ${object.kind} has no name.`, 'Set metadata.name.');
  const owner = controllerOf(object);
  const isInList = all.some(
    ({ kind, metadata }) => kind === owner?.kind && metadata.name === owner?.name && metadata.namespace === namespace,
  );
  if (owner?.kind === 'ImageListPullJob' && isInList) return { objects: [], dropped: [] };
  const given = withoutNulls(object.spec);
  const schema = object.kind === 'ImagePullJob' ? jobSpecSchema : listSpecSchema;
  const job = parseSpec<JobSpec | ImageListPullJob['spec']>(schema, given, `${object.kind} ${name} is not valid`);
  const images = 'images' in job ? job.images : [job.image];
  for (const image of images) parseReference(image);
  const spec = pullSpecOf(images, job, annotations);
  const dropped = unknownFields(given, job, ['spec']).map((field) => ({ field, why: 'Kruise has no such field' }));
  if (images.length > 1 && spec.parallelism) {
    const why = `${spec.parallelism} was for each image, and is now the total; ${spec.parallelism * images.length} would allow as many pulls`;
    dropped.push({ field: 'spec.parallelism', why });
  }
  for (const field of ['activeDeadlineSeconds', 'ttlSecondsAfterFinished'] as const) {
    if (spec.keepFresh && job.completionPolicy?.[field] !== undefined)
      dropped.push({ field: `spec.completionPolicy.${field}`, why: 'a job of type Never does not finish' });
  }
  const pull = { apiVersion, kind: 'ImagePull', metadata: { name, generateName, namespace, labels }, spec };
  return { objects: [pull], dropped };
}

const jobKinds = ['ImagePullJob', 'ImageListPullJob'];

export const kruiseImporters: Importer[] = jobKinds.map((kind) => ({ group: kruiseGroup, kind, convert }));
