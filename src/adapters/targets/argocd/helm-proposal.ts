import { ifEverAvailable, type Problem, Refusal } from '../../../base/problem.ts';
import type { NamedValue } from '../../../clients/argocd/application.ts';
import { namedKeys } from '../../../model/edit/uses.ts';
import { imageKeysIn, referenceIn } from '../../../model/edit/values.ts';
import { isUseOf, type Setting } from '../../../model/edit/wanted.ts';
import { sameName, splitReference } from '../../../model/image/reference.ts';
import { helmOptions, subjectOf } from '../../../render/argocd/source.ts';
import type { HelmSubject, Values, ValuesPlan } from '../../../render/contract.ts';
import { parameterName } from '../../../render/helm.ts';
import { planHelmValues } from '../../../render/helm-plan.ts';
import { requireLists } from '../../../render/values.ts';
import { type HelmKeys, helmKeys, statedValues, valuesFor } from './declared.ts';
import { restatedLists } from './image-parameters.ts';
import { versionKey } from './named-values.ts';
import type { ImagePlace } from './places.ts';
import {
  aimedAlike,
  namedValues,
  type PlacedImage,
  type ProposedOverrides,
  type SourceRequest,
  unprovedIf,
} from './request.ts';

/** The values that give a Helm source its images. */

/** The fallback's keys, unless they may be another image's. */
function fallbackKeys({ view, tracked = [] }: SourceRequest, { image, fallback }: PlacedImage): HelmKeys | undefined {
  const keys = fallback?.helm;
  if (!keys) return undefined;
  const rivals = tracked.filter(
    ({ spec, source, to }) =>
      ((source as ImagePlace).sourceIndex ?? view.index) === view.index &&
      !sameName(to, image) &&
      versionKey(spec.at?.helm ?? spec.fallback?.helm) === versionKey(keys),
  );
  if (rivals.length > 0) throw aimedAlike([image, ...rivals.map(({ to }) => to)], versionKey(keys) ?? '');
  const [held] = statedValues(view.source, { repository: keys.repository });
  return held?.value && !sameName(held.value, image) ? undefined : keys;
}

/** For a chart that cannot be rendered. */
function unrenderedValues(request: SourceRequest, fault: Refusal): NamedValue[] {
  return namedValues(request.images, (wanted) => {
    const { image, at } = wanted;
    // Refuses a value that was typed where its name belongs.
    namedKeys({ image, at });
    // A fault that may pass is waited out, as the chart may well read other values.
    const mayFallBack = fault.retryAt === undefined;
    const keys = helmKeys(request.view.source, at, image) ?? (mayFallBack ? fallbackKeys(request, wanted) : undefined);
    if (keys) return valuesFor(keys, image);
    const fix = `${fault.problem.fix} Or name the values: at.helm, or the helm.image-name and helm.image-tag annotations.`;
    throw fault.problem.reason === 'RenderUnavailable' ? fault : new Refusal({ ...fault.problem, fix });
  });
}

/** Image Updater knows no value for a digest. One that Landfall had set would stay behind, and outlast its next write. */
function withDigestOnTag(values: Values, wanted: PlacedImage): PlacedImage {
  const tag = wanted.fallback?.helm?.tag;
  if (!tag || wanted.at || !splitReference(wanted.image).digest) return wanted;
  const keys = imageKeysIn(values).find((found) => found.digest && found.tag && parameterName(found.tag) === tag);
  return keys && isUseOf(wanted, referenceIn(values, keys)) ? { ...wanted, at: { helm: { tag } } } : wanted;
}

async function renderedValues(request: SourceRequest): Promise<{ items: NamedValue[]; warnings: Problem[] }> {
  const { view, images, valuesFile, tracked = [] } = request;
  const subject = await subjectOf(view);
  const specs = tracked.map(({ spec }) => spec);
  const restated = (settings: readonly Setting[]): NamedValue[] =>
    valuesFile ? [] : restatedLists(settings, subject.values, helmOptions(view), specs);
  const renderWritten: HelmSubject['renderWritten'] = async (settings) => {
    if (valuesFile) requireLists(settings, valuesFile.values, valuesFile.name);
    return valuesFile || restated(settings).length > 0 ? subject.render(settings) : subject.renderWritten(settings);
  };
  const [rendered, loose] = [images.filter((image) => !image.loose), images.filter((image) => image.loose)];
  const plan = (wanted: readonly PlacedImage[]): Promise<ValuesPlan> =>
    planHelmValues({ ...subject, renderWritten }, wanted);
  const onTags = rendered.map((wanted) => withDigestOnTag(subject.values, wanted));
  const isAimed = onTags.some((wanted) => !rendered.includes(wanted));
  const aimed = isAimed ? await ifEverAvailable(plan(onTags)) : undefined;
  // A tag may be shared with other images, which its digest would not fit.
  const { settings, warnings } = aimed?.moves.every(({ isUnasked }) => !isUnasked) ? aimed : await plan(rendered);
  const all = [
    ...restated(settings),
    ...settings.map(({ path, value }) => ({ name: parameterName(path), value })),
    ...namedValues(loose, ({ image, at }) => valuesFor(at?.helm ?? {}, image)),
  ];
  return { items: [...new Map(all.map((item) => [item.name, item])).values()], warnings };
}

export async function helmProposal(request: SourceRequest): Promise<ProposedOverrides> {
  const { now } = request;
  const { items, warnings } =
    now instanceof Refusal
      ? { items: unrenderedValues(request, now), warnings: unprovedIf(now) }
      : await renderedValues(request);
  // Without forceString, Helm reads a tag such as 40718265 as a number.
  const parameters = items.map((item) => ({ ...item, forceString: true }));
  return { overrides: { block: 'helm', list: 'parameters', items: parameters }, warnings };
}
