import { backoff, second } from '../../base/duration.ts';

export interface Failure {
  /** 0 for a connection that was cut before any answer. */
  status: number;
  retryAfter?: string;
  method: string;
  isWatch: boolean;
  /** This one included. */
  failures: number;
  waitedMs: number;
}

const longestDelay = 10 * second;
const longestWait = 30 * second;

/** How long to wait before the same request is sent again, or `undefined` to give up. */
export function retryDelay({ status, retryAfter, method, isWatch, failures, waitedMs }: Failure): number | undefined {
  // Only a 429 proves that a write was not made. A watch has the informer's own retries.
  const mayPass = (status === 0 || (status >= 500 && status !== 501)) && method === 'GET' && !isWatch;
  if (status !== 429 && !mayPass) return undefined;
  const asked = /^[0-9]+$/.test(retryAfter ?? '') ? Number(retryAfter) * second : undefined;
  if (failures > (asked !== undefined ? 10 : status === 429 ? 6 : 2)) return undefined;
  // Spread upwards, so that those who were refused together neither come back together nor too soon.
  const spread = Math.min(longestDelay, (asked ?? 0) * (1 + Math.random() / 4));
  const delay = Math.max(spread, backoff(failures, 100, 4 * second));
  return waitedMs + delay <= longestWait ? delay : undefined;
}
