import { parseDuration } from '../../base/duration.ts';
import { Refusal } from '../../base/problem.ts';
import type { ImagePullSpec } from '../../model/api/image-pull.ts';
import type { Labels } from '../../model/api/objects.ts';
import { defaults, type JobTemplate } from './kinds.ts';

/** Kruise has no such settings, so a job takes them as annotations. */
const settings = { interval: 'landfall.dev/interval', recheckInterval: 'landfall.dev/recheck-interval' };

export const settingAnnotations = Object.values(settings);

const seconds = (amount: number | undefined): string | undefined => (amount === undefined ? undefined : `${amount}s`);

function freshness(annotations: Labels = {}): ImagePullSpec {
  const [interval = '30s', recheckInterval] = [annotations[settings.interval], annotations[settings.recheckInterval]];
  for (const duration of [interval, recheckInterval]) if (duration !== undefined) parseDuration(duration);
  return { keepFresh: true, interval, recheckInterval };
}

/** What a Kruise job means, with Kruise's defaults. Throws a `Refusal` for one that can do nothing. */
export function pullSpecOf(images: string[], template: JobTemplate, annotations?: Labels): ImagePullSpec {
  const { selector: { names, ...labels } = {}, pullPolicy = {}, completionPolicy = {}, pullSecrets } = template;
  if (names?.length === 0)
    throw new Refusal({ reason: 'NoNodesMatch', cause: 'selector.names is empty.', fix: 'Name a node, or remove it.' });
  // Like Kruise, take any policy but this one for Always.
  const leavesTags = (template.imagePullPolicy || defaults.imagePullPolicy) === 'IfNotPresent';
  const secrets = pullSecrets?.filter(Boolean).map((name) => ({ name }));
  return {
    images,
    nodeNames: names,
    nodeSelector: labels.matchLabels || labels.matchExpressions ? labels : undefined,
    podSelector: template.podSelector,
    // Kruise never looks at taints.
    tolerations: names || template.podSelector ? undefined : [{ operator: 'Exists' }],
    imagePullSecrets: secrets?.length ? secrets : undefined,
    imagePullPolicy: leavesTags ? 'IfNotPresent' : 'Always',
    parallelism: Number(template.parallelism ?? defaults.parallelism),
    timeout: seconds(pullPolicy.timeoutSeconds || defaults.timeoutSeconds),
    retries: pullPolicy.backoffLimit ?? defaults.backoffLimit,
    sandbox: template.sandboxConfig,
    ...(completionPolicy.type === 'Never'
      ? freshness(annotations)
      : {
          deadline: seconds(completionPolicy.activeDeadlineSeconds),
          ttlAfterFinished: seconds(completionPolicy.ttlSecondsAfterFinished),
        }),
  };
}
