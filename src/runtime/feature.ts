import type { Runtime } from './runtime.ts';

export interface PolicyRule {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
  resourceNames?: string[];
}

/** One part of the controller, with the rights that it needs and no more. */
export interface Feature {
  /** What switches it on: `--enable NAME` or `--compat NAME`. Absent: it always runs. */
  switch?: { flag: 'enable' | 'compat'; name: string };
  rules: PolicyRule[];
  /** It starts on every replica, without waiting to lead, and writes nothing: a server, say. */
  standby?: boolean;
  start(runtime: Runtime): Promise<void>;
}

export const reads = ['get', 'list', 'watch'];

export function rule(group: string, resources: string[], verbs: string[]): PolicyRule {
  return { apiGroups: [group], resources, verbs };
}
