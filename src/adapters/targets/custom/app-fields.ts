import { reasons } from '../../../base/reasons.ts';
import type { ManagedApp, ManagedAppClass } from '../../../model/api/managed-app.ts';
import type { Obstacle } from '../../../model/diagnose/workload.ts';
import { completeVersion } from '../../../model/image/partial-version.ts';
import { type ImageField, textAt } from './fields.ts';

const weights: Record<string, Obstacle['weight']> = {
  RolledBack: 'failing',
  Failed: 'failing',
  Blocked: 'stuck',
  Waiting: 'stuck',
};

/** What the controller says of a component at the app's present spec, where it has stopped. */
function withheldBy({ metadata, status }: ManagedApp, component: string): Obstacle | undefined {
  const { observedGeneration, phase = '', reason, cause, fix = '' } = status?.components?.[component] ?? {};
  const weight = weights[phase];
  const known = reasons.find((one) => one === reason);
  if (observedGeneration !== metadata.generation || !weight || !known) return undefined;
  return {
    weight,
    problem: { reason: known, cause: `${component} of ManagedApp ${metadata.name} is ${phase}: ${cause}`, fix },
  };
}

/**
 * The images of a `ManagedApp`, which no preset can describe: a component's version wins over the app's, and that
 * over the class's. A write goes to the component's, so that it changes no other.
 */
export function appFields(app: ManagedApp, itsClass: ManagedAppClass | undefined): ImageField[] {
  const { metadata, spec } = app;
  const fieldOf = (component: string, classImage = ''): ImageField => {
    const version = { ...spec.version, ...spec.components?.[component]?.version };
    const workload = itsClass ? `${metadata.name}-${component}` : metadata.name;
    const feeding = { id: component, component, workload, container: '#0', withheld: withheldBy(app, component) };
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
