import { unique } from '../../base/collections.ts';
import { fingerprint, sameJson } from '../../base/json.ts';
import type { KubeObject } from '../../model/api/objects.ts';
import { defaults, type ImageListPullJob, type ImagePullJob, type JobSpec } from './kinds.ts';
import { settingAnnotations } from './translate.ts';

export interface ChildJobs {
  /** In the order of the list's images. */
  kept: ImagePullJob[];
  outdated: ImagePullJob[];
  missing: ImagePullJob[];
}

/** A name that is the same on each pass, so that a slow cache makes no twin. */
export function childName({ metadata }: KubeObject, identity?: unknown): string {
  return `${metadata.name.slice(0, 240).replace(/[.-]+$/, '')}-${fingerprint([metadata.uid, identity], 8)}`;
}

function settingsOf({ metadata: { annotations = {} } }: KubeObject): Record<string, string> {
  return Object.fromEntries(Object.entries(annotations).filter(([key]) => settingAnnotations.includes(key)));
}

/** A child has defaults that its list may lack, from the API server or from Kruise. */
function meaningOf(job: ImagePullJob): unknown {
  const { parallelism, timeoutSeconds, backoffLimit, imagePullPolicy } = defaults;
  const spec: JobSpec = {
    parallelism,
    imagePullPolicy,
    ...job.spec,
    pullPolicy: { timeoutSeconds, backoffLimit, ...job.spec.pullPolicy },
    completionPolicy: { type: 'Always', ...job.spec.completionPolicy },
  };
  return [spec, settingsOf(job)];
}

/** One job for each image. Jobs are matched by what they say, so those that Kruise made are kept. */
export function childJobsOf(list: ImageListPullJob, children: readonly ImagePullJob[]): ChildJobs {
  const { images, ...template } = list.spec;
  const annotations = settingsOf(list);
  const revision = fingerprint([template, annotations], 10);
  const { namespace } = list.metadata;
  const [kept, missing]: [ImagePullJob[], ImagePullJob[]] = [[], []];
  for (const image of unique(images)) {
    const name = childName(list, [image, revision]);
    const metadata = { name, namespace, annotations, labels: { 'controller-revision-hash': revision } };
    const wanted = { metadata, spec: { ...template, image } };
    const found = children.find((job) => job.spec.image === image && sameJson(meaningOf(job), meaningOf(wanted)));
    (found ? kept : missing).push(found ?? wanted);
  }
  return { kept, missing, outdated: children.filter((child) => !kept.includes(child)) };
}
