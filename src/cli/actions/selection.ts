import { invalidArgument } from '../../base/problem.ts';
import type { Selection } from '../../model/api/selection.ts';

export interface SelectionOptions extends Omit<Selection, 'platforms'> {
  platform?: string[];
}

export function choosesTag({ semver, bump, order, allow, extract, ignore, flavour }: SelectionOptions): boolean {
  return [semver, bump, order, allow, extract, ignore, flavour].some((value) => value !== undefined);
}

/** `undefined` when the flags choose nothing. Throws for a malformed one, before anything is asked of a server. */
export async function selectionOf(flags: SelectionOptions): Promise<Selection | undefined> {
  const { semver, bump, order, allow, extract, ignore, flavour, platform: platforms, allowDowngrade } = flags;
  if (!choosesTag(flags)) {
    if (!platforms) return undefined;
    throw invalidArgument(
      '--platform limits a choice among tags, and none is asked for.',
      'Add --semver, --bump or --order.',
    );
  }
  const selection = { semver, bump, order, allow, extract, ignore, flavour, platforms, allowDowngrade };
  (await import('../../model/select/rank.ts')).checkSelection(selection);
  return selection;
}
