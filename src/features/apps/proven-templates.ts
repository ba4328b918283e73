import { uniqueBy } from '../../base/collections.ts';
import { isRecord, parseJson, stableJson, valueAt } from '../../base/json.ts';
import type { KubeObject, PodTemplate } from '../../model/api/objects.ts';
import type { ImageStatus } from '../../model/api/rollout-status.ts';
import { sameVersion } from '../../model/api/versions.ts';
import { isReady, type Workload } from '../../model/diagnose/workload.ts';

/** On the workload, so that it changes in one request with the template, and only who may edit that can forge it. */
const provenAnnotation = 'landfall.dev/proven-templates';
const restoredAnnotation = 'landfall.dev/restored';

/** A pod template that was seen to run, and the digest of each of its images then, by slot. */
export interface ProvenTemplate {
  digests: Record<string, string | undefined>;
  template: PodTemplate;
}

/** One for a rollback and one for an undo. */
const mostKept = 2;
/** An object's annotations may have 256 KiB in all. */
const mostBytes = 128 * 1024;

export function provenTemplatesOf(workload: KubeObject | undefined): ProvenTemplate[] {
  const stored = parseJson(workload?.metadata.annotations?.[provenAnnotation] ?? '');
  const isWhole = (one: unknown): one is ProvenTemplate =>
    isRecord(valueAt(one, ['digests'])) && Array.isArray(valueAt(one, ['template', 'spec', 'containers']));
  return Array.isArray(stored) ? stored.filter(isWhole) : [];
}

/** The digests that the workload runs, if they were verified and its present template works with them. */
export function provenDigests(
  running: Workload | undefined,
  images: readonly ImageStatus[],
): ProvenTemplate['digests'] | undefined {
  const written = images.filter((image) => image.written);
  const isVerified = written.every((image) => sameVersion(image.lastVerified, image.written));
  const isWell = running && !running.unfinished && running.pods.length > 0 && running.pods.every(isReady);
  return isVerified && isWell && written.length > 0
    ? Object.fromEntries(written.map((image) => [image.name, image.written?.digest]))
    : undefined;
}

function storedTemplates(newestFirst: readonly ProvenTemplate[]): string | undefined {
  const kept = uniqueBy(newestFirst, ({ digests }) => stableJson(digests)).slice(0, mostKept);
  const text = JSON.stringify(kept);
  if (kept.length === 0) return undefined;
  return Buffer.byteLength(text) <= mostBytes ? text : storedTemplates(kept.slice(0, -1));
}

/** The workload's annotations. `restored` says that its template is an earlier one, and not the spec's. */
export function recordOf(
  newestFirst: readonly ProvenTemplate[],
  restored: boolean,
): Record<string, string | undefined> {
  return { [provenAnnotation]: storedTemplates(newestFirst), [restoredAnnotation]: restored ? 'true' : undefined };
}

export function isRestored(workload: KubeObject | undefined): boolean {
  return workload?.metadata.annotations?.[restoredAnnotation] === 'true';
}

/**
 * Images that are put back get the settings that they ran with, as a release may have changed both. The pull secrets
 * stay those of today, with which preflight proved the pull.
 */
export function templateToRestore(
  proven: readonly ProvenTemplate[],
  digests: ProvenTemplate['digests'],
  present: PodTemplate,
): PodTemplate | undefined {
  const found = proven.find((one) => Object.entries(digests).every(([id, digest]) => one.digests[id] === digest));
  const { imagePullSecrets } = present.spec;
  return found && { ...found.template, spec: { ...found.template.spec, imagePullSecrets } };
}
