export const preflightChecks = ['Platform', 'Pull', 'Paused', 'Rewrite', 'Owner'] as const;
export type PreflightCheck = (typeof preflightChecks)[number];

interface Waivers {
  preflight?: { waive?: readonly PreflightCheck[] };
  forceLive?: boolean;
}

export function isWaived({ preflight, forceLive }: Waivers, check: PreflightCheck): boolean {
  return (preflight?.waive?.includes(check) ?? false) || (check === 'Owner' && forceLive === true);
}

export function waivedChecks(spec: Waivers): PreflightCheck[] {
  return preflightChecks.filter((check) => isWaived(spec, check));
}

/** How to get past a check, for the end of a fix that is no command. */
export function howToWaive(check: PreflightCheck): string {
  return `pass --waive ${check.toLowerCase()}, or list ${check} in preflight.waive`;
}
