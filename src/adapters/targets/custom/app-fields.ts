import type { ManagedApp, ManagedAppClass } from '../../../model/api/managed-app.ts';
import { completeVersion } from '../../../model/image/partial-version.ts';
import { type ImageField, textAt } from './fields.ts';

/**
 * The images of a `ManagedApp`, which no preset can describe: a component's version wins over the app's, and that
 * over the class's. A write goes to the component's, so that it changes no other.
 */
export function appFields({ metadata, spec }: ManagedApp, itsClass: ManagedAppClass | undefined): ImageField[] {
  const fieldOf = (component: string, classImage = ''): ImageField => {
    const version = { ...spec.version, ...spec.components?.[component]?.version };
    const workload = itsClass ? `${metadata.name}-${component}` : metadata.name;
    const feeding = { id: component, component, workload, container: '#0' };
    const field: ImageField = { ...feeding, path: ['spec', 'image'], image: classImage, states: 'nothing' };
    if (!itsClass && !version.image && !version.imageTag) return field;
    const place = ['spec', 'components', component, 'version'];
    const halves = { path: [...place, 'image'], tagPath: [...place, 'imageTag'] };
    return { ...field, ...halves, ...completeVersion(version, classImage) };
  };
  if (!itsClass) return [fieldOf('main', spec.image)];
  return Object.entries(itsClass.spec.components).map(([name, { template }]) =>
    fieldOf(name, textAt(template, 'spec.containers[0].image')),
  );
}
