import { orRefusal, Refusal, refusedWith } from '../../base/problem.ts';
import { withoutInwardSteps } from '../../model/edit/embedded.ts';
import { nameOf } from '../../model/edit/manifests.ts';
import { namedKeys } from '../../model/edit/uses.ts';
import { type ImageKeys, imageKeysIn, referenceIn } from '../../model/edit/values.ts';
import { namesRepository } from '../../model/edit/wanted.ts';
import { joinReference, splitReference } from '../../model/image/reference.ts';
import type { Chart } from '../chart.ts';
import { loadChart } from '../chart.ts';
import type { HelmOptions, Release, Rendered, RenderedImage, Values } from '../contract.ts';
import { givenValues, helmSubject, withCapabilities } from '../helm.ts';
import { guessedImage } from '../images.ts';
import { unavailable } from '../run.ts';
import type { Deployment } from './scope.ts';

/** A chart that a deployer installs: rendered if it can be had, and else judged by the names of its values. */

export interface ReleaseRequest extends Pick<Release, 'id' | 'inlinePath' | 'valuesFiles'> {
  chartName: string;
  isRemote: boolean;
  load(): Promise<Chart>;
  options: HelmOptions;
  /** Why the values may not be all that the deployer gives it. */
  incomplete?: RenderedImage['unproved'];
}

const nameTheChart = 'Name a copy of the chart: --chart, or for a rollout --git-chart or git.helm.chart.';

async function chartFor({ tree, scope, object, peers }: Deployment, request: ReleaseRequest): Promise<Chart> {
  const named = scope.chart === undefined ? undefined : await loadChart({ folder: scope.chart }, tree, scope.context);
  const isOnlyOne = peers.filter(({ kind }) => kind === object.kind).length === 1;
  if (named && (isOnlyOne || named.name === request.chartName)) return named;
  if (!request.isRemote || !scope.context.services) return request.load();
  if (scope.isWorthFetching(request.id, [nameOf(object).name, request.chartName, request.options]))
    return request.load();
  throw unavailable('Nothing in its settings names the image, so it was not fetched', nameTheChart);
}

interface SpelledImage {
  keys: ImageKeys;
  image: string;
}

/** Named values count in a release that uses the repository, or that is the only one. */
function imagesSpelledBy(values: Values, { scope, object, peers }: Deployment): SpelledImage[] {
  const isOnlyOne = peers.filter(({ kind }) => kind === object.kind).length === 1;
  let found = imageKeysIn(values).map((keys) => ({ keys, image: referenceIn(values, keys) }));
  for (const wanted of scope.images) {
    const keys = namedKeys(wanted);
    if (!keys) continue;
    const spelled = splitReference(referenceIn(values, keys));
    const image = joinReference({
      ...spelled,
      name: spelled.name || splitReference(wanted.replaces ?? wanted.image).name,
    });
    const others = found.filter((one) => !namesRepository(wanted, one.image));
    if (isOnlyOne || others.length < found.length) found = [...others, { keys, image }];
  }
  return found.filter(({ image }) => splitReference(image).name !== '');
}

export async function renderRelease(deployment: Deployment, request: ReleaseRequest): Promise<Rendered> {
  const { object } = deployment;
  const { id, inlinePath, valuesFiles, options, incomplete } = request;
  const release: Release = { id, object, inlinePath, valuesFiles, values: givenValues(options) };
  const render = async (): Promise<Rendered> => {
    const chart = await chartFor(deployment, request);
    const subject = helmSubject(chart, await withCapabilities(chart, options, deployment.scope.context));
    return {
      ...(await subject.render([])),
      releases: [{ ...release, subject, isIncomplete: incomplete !== undefined }],
    };
  };
  const rendered = await orRefusal(render());
  if (refusedWith(rendered, 'TempFolderUnusable')) throw rendered;
  if (!(rendered instanceof Refusal)) {
    const images = rendered.images.map((use) => ({ ...use, release: id, unproved: use.unproved ?? incomplete }));
    return { ...rendered, images };
  }
  const { kind, name } = nameOf(object);
  const cause = `The chart of ${kind} ${name} was not rendered, so its values go by their names alone. ${rendered.problem.cause}`;
  const whyNotRendered = { cause, fix: nameTheChart };
  const images = imagesSpelledBy(release.values, deployment).map(({ keys, image }) => {
    const path = [...withoutInwardSteps(inlinePath), ...(keys.image ?? keys.tag ?? keys.repository ?? [])];
    return { ...guessedImage(object, path, image, whyNotRendered), release: id };
  });
  return { objects: [], images, releases: [{ ...release, whyNotRendered }] };
}

/** Helm leaves the namespace out of an object that goes to the release's. */
export function inNamespace(rendered: Rendered, namespace: string | undefined): Rendered {
  const images = rendered.images.map((use) =>
    use.object.namespace || !namespace
      ? use
      : { ...use, id: `${namespace} ${use.id}`, object: { ...use.object, namespace } },
  );
  return { ...rendered, images };
}
