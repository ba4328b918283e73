import { type Feature, rule } from '../../runtime/feature.ts';

/** For `before` Jobs and for checks that are Jobs. A log may hold anything, so these rights are given only when asked for. */
export const jobsFeature = {
  switch: { flag: 'enable', name: 'jobs' } as const,
  rules: [rule('batch', ['jobs'], ['create', 'patch', 'delete']), rule('', ['pods/log'], ['get'])],
} satisfies Feature;
