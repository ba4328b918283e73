import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { RecentReads } from '../../src/base/shared.ts';
import { lookupFor } from '../../src/clients/lookups.ts';
import { createServices } from '../../src/clients/services.ts';
import { configSchema } from '../../src/model/api/config.ts';
import { validate } from '../../src/model/api/fields.ts';

/** One process's look-ups. Each call of `lookup` is a new pass, by default one that reuses no answer. */
export function lookups(config = {}, { actor = 'controller', inCluster = false } = {}) {
  const services = createServices({ actor, config: validate(configSchema, config, 'config'), inCluster });
  /** By `namespace/name`, each as its keys in plain text. */
  const secrets = new Map();
  const reader = {
    async get({ namespace, name }) {
      const plain = secrets.get(`${namespace}/${name}`);
      const data = Object.entries(plain ?? {}).map(([key, text]) => [key, Buffer.from(text).toString('base64')]);
      return plain && { metadata: { name, namespace }, data: Object.fromEntries(data) };
    },
  };
  // The cluster serves no ImageStreams.
  const cluster = { secrets: reader, api: { recent: new RecentReads(), json: async () => ({ resources: [] }) } };
  const lookup = ({ namespace = 'shop', ...request } = {}) =>
    lookupFor(services, { maxAgeMs: 0, home: { cluster, namespace }, ...request });
  return { services, secrets, lookup };
}

export const problemIn = (work: Promise<unknown>) =>
  work.then(
    (value) => Promise.reject(new Error(`It gave ${JSON.stringify(value)}, and no refusal.`)),
    (error) => error.problem ?? Promise.reject(error),
  );

/** Moves the date on, and leaves timers alone. */
export function skipTime(ms: number) {
  if (!vi.isFakeTimers()) vi.useFakeTimers({ toFake: ['Date'], now: Date.now(), shouldAdvanceTime: true });
  vi.setSystemTime(Date.now() + ms);
  onTestFinished(() => void vi.useRealTimers());
}

export function setEnv(variables: Record<string, string | undefined>) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** A folder for one test. `write` gives the path of an executable file in it. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'landfall-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const write = (name: string, content) => {
    writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content), { mode: 0o755 });
    return join(folder, name);
  };
  return { folder, write };
}
