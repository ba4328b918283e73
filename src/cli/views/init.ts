import { groupBy, uniqueBy } from '../../base/collections.ts';
import { count } from '../../base/text.ts';
import type { Preview, PreviewedObject } from '../../follow/preview.ts';
import type { StoredProblem } from '../../model/api/fields.ts';
import { nameOf } from '../../model/diagnose/workload.ts';
import { type ImageOutcome, outcomeOf, problemsOf, versionOf } from './image-outcomes.ts';
import { paintOutcome, plain, problemLines, section } from './print.ts';
import { table } from './table.ts';

/** One image of one object. */
interface PreviewItem extends ImageOutcome {
  namespace: string;
  kind: string;
  name: string;
  /** The files and fields that would change. */
  edits: string[];
}

function itemsOf(namespace: string, { kind, name, rollout, status }: PreviewedObject): PreviewItem[] {
  const run = { spec: rollout?.spec, refused: rollout?.findings?.refused ?? [], status };
  return (rollout?.spec.images ?? []).map((entry) => {
    const outcome = outcomeOf(run, entry.name);
    const edits = outcome.to ? (status.attempt?.edits ?? []).map(({ where }) => where) : [];
    return { namespace, kind, name, ...outcome, edits };
  });
}

const problemsIn = ({ problems, status }: PreviewedObject): StoredProblem[] =>
  uniqueBy([...problems, ...problemsOf(status)], ({ cause }) => cause);

export function previewDocument(namespace: string, { policies, objects, notes }: Preview): object {
  const problems = objects.flatMap((one) =>
    problemsIn(one).map((problem) => ({ namespace, kind: one.kind, name: one.name, ...problem })),
  );
  return { policies, items: objects.flatMap((one) => itemsOf(namespace, one)), problems, notes };
}

/** The dry run had the person's logins, and the controller has others. */
function needs({ objects }: Preview): string[] {
  const hasApplication = objects.some(({ kind }) => kind === 'Application');
  const hasFlux = objects.some(({ tool }) => tool === 'Flux');
  const features = ['follow', ...(hasApplication ? ['argocd'] : []), ...(hasFlux ? ['flux'] : [])];
  const lacksLogin = objects.some(
    ({ tool, kind, rollout }) =>
      tool === 'Argo CD' && kind !== 'Application' && rollout?.spec.git && !rollout.spec.git.secretRef,
  );
  return [
    `The controller needs --enable ${features.join(',')}.`,
    ...(hasFlux
      ? ["For Flux, it pushes with template.git.secretRef, or with the source's login where that is lent."]
      : []),
    ...(lacksLogin
      ? ["For what Argo CD deploys, set template.git.secretRef, or put the policy in the Applications' namespace."]
      : []),
  ];
}

export function previewLines(namespace: string, preview: Preview): string[] {
  const { policies, objects, notes } = preview;
  const items = objects.flatMap((one) => itemsOf(namespace, one));
  const rows = items.map(({ image, from, to, outcome, reason = '', ...object }) => [
    ...[nameOf(object), plain(image), versionOf(from), versionOf(to)],
    ...[paintOutcome(outcome, process.stderr), reason],
  ]);
  const explained = objects.flatMap((one) => {
    const edits = one.tool ? (one.status.attempt?.edits ?? []).map(({ where }) => plain(`would edit ${where}`)) : [];
    return section(nameOf(one), [
      ...edits,
      ...problemsIn(one).flatMap((problem) => problemLines(problem, process.stderr)),
    ]);
  });
  const tally = [...groupBy(items, ({ outcome }) => outcome)].map(([outcome, { length }]) => `${length} ${outcome}`);
  const followed = objects.filter(({ rollout }) => rollout).length;
  return [
    ...(policies.length > 0 ? [''] : []),
    ...(rows.length > 0 ? table([['OBJECT', 'IMAGE', 'FROM', 'TO', 'OUTCOME', 'REASON'], ...rows]) : []),
    ...explained,
    '',
    ...notes,
    `${count(items.length, 'image')} in ${count(followed, 'object')}${tally.length > 0 ? `: ${tally.join(', ')}` : ''}. Nothing was written.`,
    ...(policies.length > 0 ? needs(preview) : ['There is no policy to add.']),
  ];
}
