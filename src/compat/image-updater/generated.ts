import { fingerprint } from '../../base/json.ts';
import { type Application, applications } from '../../clients/argocd/application.ts';
import { ownerReference } from '../../clients/kube/events.ts';
import { formatFindings } from '../../model/api/findings.ts';
import { controllerOf, type KubeObject } from '../../model/api/objects.ts';
import { controlAnnotations, type ImageRollout } from '../../model/api/rollout.ts';
import type { RolloutSpec } from '../../model/api/rollout-spec.ts';
import type { Translation } from './translate.ts';

const generatedLabel = 'landfall.dev/generated-by';
const updatersAnnotation = 'landfall.dev/image-updaters';
const mode = 'image-updater';

/** It leaves the Application's own name free for the native rollout that may follow it. */
export function generatedName(application: string): string {
  const short = application.length > 230 ? `${application.slice(0, 220)}${fingerprint(application, 8)}` : application;
  return `${short}-${mode}`;
}

export function isGenerated(rollout: KubeObject): boolean {
  return rollout.metadata.labels?.[generatedLabel] === mode && controllerOf(rollout)?.kind === applications.kind;
}

export function updatersOf({ metadata }: KubeObject): string[] {
  return metadata.annotations?.[updatersAnnotation]?.split(',') ?? [];
}

/** The rollout as it should be. What people have put on the present one, such as a suspension, stays. */
export function generatedRollout(
  app: Application,
  { spec, updaters, refused, notes }: Translation & { spec: RolloutSpec },
  present?: ImageRollout,
): ImageRollout {
  const annotations = Object.entries({
    ...present?.metadata.annotations,
    [controlAnnotations.findings]: formatFindings({ refused, notes }),
    [updatersAnnotation]: updaters.join(','),
  }).filter((pair): pair is [string, string] => Boolean(pair[1]));
  const metadata = {
    ...present?.metadata,
    name: generatedName(app.metadata.name),
    namespace: app.metadata.namespace,
    labels: { ...present?.metadata.labels, [generatedLabel]: mode },
    annotations: annotations.length > 0 ? Object.fromEntries(annotations) : undefined,
    ownerReferences: [ownerReference(applications, app)],
  };
  return { ...present, metadata, spec };
}
