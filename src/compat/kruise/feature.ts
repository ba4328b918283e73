import { type Feature, reads, rule } from '../../runtime/feature.ts';
import { kruiseGroup, kruiseWebhook } from './names.ts';

export const kruiseFeature = {
  switch: { flag: 'compat', name: 'kruise' } as const,
  rules: [
    rule(kruiseGroup, ['imagepulljobs'], [...reads, 'create', 'patch', 'delete']),
    rule(kruiseGroup, ['imagelistpulljobs'], [...reads, 'delete']),
    rule(kruiseGroup, ['nodeimages'], [...reads, 'create', 'update']),
    rule(kruiseGroup, ['imagepulljobs/status', 'imagelistpulljobs/status', 'nodeimages/status'], ['update']),
    rule('landfall.dev', ['imagepulls'], ['create', 'update']),
    {
      ...rule('admissionregistration.k8s.io', ['mutatingwebhookconfigurations'], ['get']),
      resourceNames: [kruiseWebhook],
    },
  ],
  foreignCrds: async () => (await import('./crds.ts')).kruiseCrds(),
  importers: async () => (await import('./importer.ts')).kruiseImporters,
  // Before any `ImagePull` is worked on, to hear of each.
  setUp: async (runtime) => (await import('./start.ts')).startKruise(runtime),
} satisfies Feature;
