import type { Feature } from '../../runtime/feature.ts';
import { argoCdRules } from '../../runtime/rights.ts';

/** Whoever may patch an Application may deploy anything, so these rights are given only when asked for. */
export const argoCdFeature = {
  switch: { flag: 'enable', name: 'argocd' } as const,
  rules: argoCdRules,
} satisfies Feature;
