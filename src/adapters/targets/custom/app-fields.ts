import type { ManagedApp, ManagedAppClass } from '../../../model/api/managed-app.ts';
import { completeVersion } from '../../../model/image/partial-version.ts';
import { type ImageField, textAt } from './fields.ts';

/**
 * The images of a `ManagedApp`, which no preset can describe: a component's version wins over the app's, and that
 * over the class's. A write goes to the component's, so that it changes no other.
 */
export function appFields({ metadata, spec }: ManagedApp, itsClass: ManagedAppClass | undefined): ImageField[] {
  const classImages = itsClass
    ? Object.entries(itsClass.spec.components).map(([name, { template }]) => [
        name,
        textAt(template, 'spec.containers[0].image'),
      ])
    : [['main', spec.image]];
  return classImages.map(([component = '', classImage = '']): ImageField => {
    const version = { ...spec.version, ...spec.components?.[component]?.version };
    const workload = itsClass ? `${metadata.name}-${component}` : metadata.name;
    const field = {
      id: component,
      component,
      workload,
      container: '#0',
      image: classImage,
      states: 'nothing',
    } as const;
    if (!itsClass && !version.image && !version.imageTag) return { ...field, path: ['spec', 'image'] };
    const place = ['spec', 'components', component, 'version'];
    return {
      ...field,
      path: [...place, 'image'],
      tagPath: [...place, 'imageTag'],
      ...completeVersion(version, classImage),
    };
  });
}
