import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const setupFiles = ['test/support/loopback-only.mjs', 'test/support/fresh-modules.ts'];

/** Vitest starts the largest files first. These are small and slow, and would run alone at the end. */
const slowFile = /\/(crane|kubectl|tenants|simulation|faults-\w+)\.test\.ts$/;

class SlowFilesFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => Number(slowFile.test(moduleId));
    const sorted = await super.sort(files);
    return sorted.sort((a, b) => a.project.name.localeCompare(b.project.name) || rank(b) - rank(a));
  }
}

export default defineConfig({
  test: {
    // Cluster tests often wait, so three run on two cores. A fourth only adds polling.
    maxWorkers: 3,
    sequence: { sequencer: SlowFilesFirst },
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
