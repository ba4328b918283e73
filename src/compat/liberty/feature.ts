import type { Feature } from '../../runtime/feature.ts';

export const libertyFeature = {
  toolName: 'liberty',
  importers: async () => [(await import('./importer.ts')).libertyImporter],
} satisfies Feature;
