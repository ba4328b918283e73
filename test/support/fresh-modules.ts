import { afterAll, vi } from 'vitest';

// Test files share a process, so that libraries load once. Each gets Landfall's own modules and the environment anew.
vi.resetModules();
const variables = { ...process.env };

afterAll(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, variables);
});
