import { pause } from '../../../base/budget.ts';
import { groupBy } from '../../../base/collections.ts';
import { orRefusal, type Problem, Refusal, tried } from '../../../base/problem.ts';
import type { FluxRoute } from '../../../clients/flux/route.ts';
import { textIn } from '../../../model/edit/listing.ts';
import type { Tree } from '../../../model/edit/tree.ts';
import type { RenderContext, Rendered } from '../../../render/contract.ts';
import { renderEnvironment } from '../../../render/environments/render.ts';
import { type RenderScope, scopeOf } from '../../../render/environments/scope.ts';
import { withMarkersSet } from '../markers.ts';
import { hasTrace } from '../trace-text.ts';
import type { MarkerChange } from './marked-images.ts';
import { type TracedRender, tracedRenderFrom } from './traced-render.ts';

/**
 * Renders a Kustomization three times: with traces, to see where its markers lead; as it is in Git; and with the
 * policies' choices. A chart may do anything to a tag, so no image is worked out from another.
 */

export interface MarkerRenderRequest {
  route: FluxRoute;
  traces: readonly MarkerChange[];
  choices: readonly MarkerChange[];
  context: RenderContext;
}

async function withChanges(tree: Tree, changes: readonly MarkerChange[]): Promise<Tree> {
  const fork = tree.fork();
  for (const [file, own] of groupBy(changes, (change) => change.file)) {
    await pause();
    // The commit reports a file whose markers cannot be set.
    const text = tried(() => withMarkersSet(file, textIn(tree, file), own));
    if (!(text instanceof Refusal)) fork.write(file, Buffer.from(text));
  }
  return fork;
}

/** `failures` are those of the charts that are given a marked value. */
export async function renderMarkers(
  tree: Tree,
  { route, traces, choices, context }: MarkerRenderRequest,
): Promise<{ render: TracedRender; failures: Pick<Problem, 'cause'>[] }> {
  const render = async (files: Tree, isWorthFetching: RenderScope['isWorthFetching']): Promise<Rendered> => {
    const scope = await scopeOf(files, { images: [] }, undefined, context);
    return renderEnvironment(files, { path: '.', route }, { ...scope, isWorthFetching });
  };
  const traced = await render(await withChanges(tree, traces), (_id, settings) => hasTrace(JSON.stringify(settings)));
  const releases = traced.releases ?? [];
  const wasRendered = (id: string): boolean => releases.some((release) => release.id === id && release.subject);
  const inGit = await render(tree, wasRendered);
  const chosen = choices.length > 0 ? await orRefusal(render(await withChanges(tree, choices), wasRendered)) : inGit;
  return {
    render: tracedRenderFrom(traced, inGit, chosen instanceof Refusal ? undefined : chosen),
    failures: releases.flatMap(
      ({ values, whyNotRendered }) => (hasTrace(JSON.stringify(values)) && whyNotRendered) || [],
    ),
  };
}
