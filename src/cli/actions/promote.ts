import { type PromoteOptions, promotion } from '../../rollout/controls/promote.ts';
import type { ClusterOptions, OutputOptions } from '../define.ts';
import { steer } from './steer.ts';

export function promote([name]: [string], flags: ClusterOptions & OutputOptions & PromoteOptions): Promise<number> {
  return steer(name, flags, (rollout) => promotion(rollout, flags));
}
