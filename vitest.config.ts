import { defineConfig } from 'vitest/config';

const setupFiles = ['test/support/loopback-only.mjs', 'test/support/fresh-modules.ts'];

export default defineConfig({
  test: {
    // Cluster tests mostly wait, so more of them run at once than there are cores.
    maxWorkers: 3,
    projects: [
      {
        test: {
          name: 'unit',
          include: ['{src,web,sandbox,test/unit}/**/*.test.ts'],
          setupFiles,
          isolate: false,
          testTimeout: 60_000,
          sequence: { groupOrder: 0 },
        },
      },
      {
        test: {
          name: 'cluster',
          include: ['test/cluster/**/*.test.ts'],
          globalSetup: ['test/support/global-setup.ts'],
          setupFiles,
          isolate: false,
          testTimeout: 300_000,
          hookTimeout: 300_000,
          maxConcurrency: 3,
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
