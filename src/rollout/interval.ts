import { parseDuration, second } from '../base/duration.ts';
import type { RolloutRequest } from './ports.ts';

export function intervalOf({ spec }: RolloutRequest): number {
  return Math.max(second, parseDuration(spec.interval ?? '1m'));
}
