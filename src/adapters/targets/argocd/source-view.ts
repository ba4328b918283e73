import { instanceName } from '../../../clients/argocd/application.ts';
import { type EffectiveSource, type SourceFiles, withOverrideFiles } from '../../../render/argocd/source.ts';
import { type DeclaredSource, renderContext } from './checkouts.ts';

/** One source of an Application in the cluster, ready to render. */
export type SourceView = EffectiveSource & DeclaredSource;

/** Reads the override files as they are now, so after an edit it is called again. */
export function viewOf(checkedOut: DeclaredSource & SourceFiles): SourceView {
  const { appContext } = checkedOut;
  const { app, installation } = appContext;
  const instance = instanceName(app, installation.namespace);
  return { ...withOverrideFiles({ ...checkedOut, app, instance, context: renderContext(appContext) }), appContext };
}
