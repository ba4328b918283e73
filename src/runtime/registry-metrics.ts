import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { RequestRecord } from '../clients/registry/endpoint.ts';
import type { Runtime } from './runtime.ts';

/** Gives the first values as they are, and `other` for all that come later. */
export function firstFew(most: number): (value: string) => string {
  const admitted = new Set<string>();
  return (value) => {
    if (admitted.size < most) admitted.add(value);
    return admitted.has(value) ? value : 'other';
  };
}

/** Tells of each request to a registry, whose name is then fit for a label. */
export function onRegistryRequest(runtime: Runtime, observe: (request: RequestRecord) => void): void {
  const channel = 'landfall:registry-request';
  const labelFor = firstFew(25);
  const listener = (message: unknown): void => {
    const request = message as RequestRecord;
    observe({ ...request, registry: labelFor(request.registry) });
  };
  subscribe(channel, listener);
  runtime.onStop(() => void unsubscribe(channel, listener));
}
