import { unique } from '../../base/collections.ts';

/** As many as a rollout has images at most, so that one approval never pushes out its own part. */
const mostApprovals = 100;

export function approvedDigests(annotation: string | undefined): string[] {
  return annotation?.split(/[\s,]+/).filter(Boolean) ?? [];
}

export function withApprovals(annotation: string | undefined, digests: readonly string[]): string {
  const others = approvedDigests(annotation).filter((digest) => !digests.includes(digest));
  return [...others, ...unique(digests)].slice(-mostApprovals).join(',');
}
