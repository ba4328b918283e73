import { invalidArgument, type Refusal } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import type { CheckSpec, UpstreamRef } from '../api/release-spec.ts';
import type { RolloutSpec } from '../api/rollout-spec.ts';
import { splitReference } from '../image/reference.ts';

/** What makes a release's spec unusable, as far as the spec alone shows it. Each refusal names its field. */

export function invalidField(field: string, fault: string, fix: string): Refusal {
  return invalidArgument(`${field} ${fault}`, fix);
}

export const checkField = (position: number): string => `spec.verify.checks[${position}]`;

function requireUrl(field: string, text: string): void {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:')
    throw invalidField(field, 'is no HTTP or HTTPS URL.', 'Write it in full, such as http://api.shop:8080/healthz.');
  if (url.username || url.password)
    throw invalidField(field, 'holds a login, which the status would show.', 'Put it in a Secret, and set secretRef.');
}

function requireHeaders(field: string, headers: Record<string, string> = {}): void {
  if (Object.keys(headers).length > 20) throw invalidField(`${field}.headers`, 'has more than 20.', 'Drop some.');
  for (const [name, value] of Object.entries(headers)) {
    if (/^(content-length|transfer-encoding|connection|upgrade)$/i.test(name))
      throw invalidField(`${field}.headers`, `cannot hold ${name}, which is for the connection.`, 'Drop it.');
    if (/^[\w!#$%&'*+.^`|~-]+$/.test(name) && /^[\t\x20-\x7e]*$/.test(value)) continue;
    throw invalidField(
      `${field}.headers`,
      `cannot hold ${JSON.stringify(name)} with that value.`,
      'Use plain ASCII, on one line.',
    );
  }
}

function requireUsableCheck({ job, http, prometheus, timeout }: CheckSpec, field: string): void {
  const kinds = Object.entries({ job, http, prometheus }).flatMap(([kind, given]) => (given ? kind : []));
  if (kinds.length !== 1)
    throw invalidField(field, `has ${listed(kinds) || 'nothing to run'}.`, 'Give it one of job, http and prometheus.');
  if (timeout !== undefined && !job) throw invalidField(`${field}.timeout`, 'is for a job.', 'Drop it.');
  if (http) {
    requireUrl(`${field}.http.url`, http.url);
    requireHeaders(`${field}.http`, http.headers);
  }
  if (!prometheus) return;
  const { address, headers, min, max } = prometheus;
  requireUrl(`${field}.prometheus.address`, address);
  requireHeaders(`${field}.prometheus`, headers);
  if (min === undefined && max === undefined)
    throw invalidField(`${field}.prometheus`, 'has neither min nor max, so it could never fail.', 'Set one of them.');
  if (min !== undefined && max !== undefined && min > max)
    throw invalidField(`${field}.prometheus.min`, 'is above max, so it could never pass.', 'Swap them.');
}

function requireDistinctNames(field: string, steps: readonly { name: string }[]): void {
  const repeated = steps.findIndex(({ name }, position) => steps.findIndex((step) => step.name === name) < position);
  if (repeated >= 0) throw invalidField(`${field}[${repeated}].name`, 'is used twice.', 'Give each its own name.');
}

/** A Job runs before the request is opened, so the review would come too late for it. */
function requireReviewBeforeJobs({ before = [], git, gates }: RolloutSpec): void {
  const position = before.findIndex(({ reversible }) => !reversible);
  if (position < 0 || !(git?.pullRequest || git?.pushBranch) || gates?.approval === 'Manual') return;
  throw invalidField(
    `spec.before[${position}]`,
    'is not reversible, and would run before anyone has reviewed the change in Git.',
    'Set gates.approval: Manual, so that a person starts it. Or set reversible, if the present images still work after it.',
  );
}

export function requireUsableSteps(spec: RolloutSpec): void {
  const { before = [], verify: { checks = [] } = {} } = spec;
  requireDistinctNames('spec.before', before);
  requireReviewBeforeJobs(spec);
  requireDistinctNames('spec.verify.checks', checks);
  for (const [position, check] of checks.entries()) requireUsableCheck(check, checkField(position));
}

export function requireUsableUpstreams({ images, independent }: RolloutSpec, from: readonly UpstreamRef[]): void {
  if (independent)
    throw invalidField('spec.independent', 'would take a part of a proved set.', 'Drop it, or drop spec.from.');
  for (const [position, { cluster, kubeconfigSecretRef }] of from.entries()) {
    if (cluster && kubeconfigSecretRef)
      throw invalidField(`spec.from[${position}]`, 'has both cluster and kubeconfigSecretRef.', 'Keep one of them.');
  }
  for (const [position, { image, select }] of images.entries()) {
    const { name, tag, digest } = splitReference(image);
    const field = `spec.images[${position}]`;
    if (select) throw invalidField(`${field}.select`, 'cannot choose, as spec.from does.', 'Select in the upstream.');
    if (tag || digest)
      throw invalidField(
        `${field}.image`,
        'names a version, which spec.from gives.',
        `Name the repository alone: ${name}`,
      );
  }
}
