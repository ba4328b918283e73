import type { ManagedApp } from '../../model/api/managed-app.ts';
import { type Controls, controlAnnotations, controlsOf } from '../../model/api/rollout.ts';

/** Components change at different times, so an undo of them all would take back writes that nobody meant. */
export function undoAnnotation({ spec }: ManagedApp, component: string): string {
  return spec.className ? `${controlAnnotations.undo}.${component}` : controlAnnotations.undo;
}

export function componentControls(app: ManagedApp, component: string): Controls {
  const { annotations } = app.metadata;
  const { resume, retry, suspend } = controlsOf(annotations);
  return { resume, retry, suspend, undo: annotations?.[undoAnnotation(app, component)] };
}

/** The pipeline's fixes name the commands for an `ImageRollout`. An app is steered with kubectl. */
export function fixForApp(app: ManagedApp, component: string, fix: string): string {
  const { name, namespace } = app.metadata;
  const annotate = (key: string): string =>
    `kubectl -n ${namespace} annotate --overwrite managedapp ${name} ${key}="$(date +%s)"`;
  if (fix.startsWith('The pods need no command.'))
    return `${fix} If the fault was not in the image: ${annotate(controlAnnotations.retry)}`;
  return fix
    .replace(/^No command mends this\. Push a mended image, or set .*/, () => annotate(undoAnnotation(app, component)))
    .replace(/landfall resume -n \S+ \S+/, () => annotate(controlAnnotations.resume));
}
