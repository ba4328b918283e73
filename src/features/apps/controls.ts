import type { ManagedApp } from '../../model/api/managed-app.ts';
import { type Controls, controlAnnotations, controlsOf } from '../../model/api/rollout.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import type { SteeringCommands } from '../../rollout/ports.ts';

/** Components change at different times, so an undo of them all would take back writes that nobody meant. */
export function undoAnnotation({ spec }: ManagedApp, component: string): string {
  return spec.className ? `${controlAnnotations.undo}.${component}` : controlAnnotations.undo;
}

export function componentControls(app: ManagedApp, component: string): Controls {
  const { annotations } = app.metadata;
  const { resume, retry, suspend, hotfix } = controlsOf(annotations);
  return { resume, retry, suspend, hotfix, undo: annotations?.[undoAnnotation(app, component)] };
}

/** An app is steered with kubectl. */
export function componentCommands(app: ManagedApp, component: string): SteeringCommands {
  const { name, namespace } = app.metadata;
  const { resume, retry, suspend } = controlAnnotations;
  const undo = undoAnnotation(app, component);
  return {
    resume: kubectl.steerApp(namespace, name, resume, [suspend]),
    'resume --retry': kubectl.steerApp(namespace, name, retry),
    undo: kubectl.steerApp(namespace, name, undo),
    'undo --resume': kubectl.steerApp(namespace, name, undo, [suspend]),
  };
}
