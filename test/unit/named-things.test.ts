import { expect, test } from 'vitest';
import { commandMistakes, helpPassages } from '../support/names/commands.ts';
import { fieldMistakes } from '../support/names/fields.ts';
import { allPassages, type Passage, pagePassages, sourcePassages } from '../support/names/passages.ts';
import { wordMistakes } from '../support/names/words.ts';

// For another tool's name, say in the same sentence whose it is. support/names/whose.ts has the rule.

const mistakesIn = (passage: Passage) =>
  [commandMistakes, fieldMistakes, wordMistakes].flatMap((find) => find(passage));

const exceptions = {
  'docs/gitops/set-image.md: no command has --stubs': 'A flag of the script check-repositories',
  'docs/gitops/set-image.md: no command has --most': 'A flag of the script check-repositories',
  'docs/images/registries.md: no command has --reporter': "A flag of Vitest's",
  'docs/rollouts/recovery.md: there is no reason or field UndoRequested': "The code joins it from a request's name",
  'src/adapters/pullers/sealing.ts: there is no command logins': 'A label from which a key is derived',
};

test('each command, flag, field, annotation and reason that a user reads of exists', () => {
  const found = [...allPassages(), ...helpPassages].flatMap((passage) =>
    mistakesIn(passage).map((mistake) => `${passage.file}: ${mistake}`),
  );
  expect(found.filter((mistake) => !exceptions[mistake])).toEqual([]);
  expect(Object.keys(exceptions).filter((mistake) => !found.includes(mistake))).toEqual([]);
});

const block = (language: string, text: string) => `\`\`\`${language}\n${text}\n\`\`\``;
const inPage = (text: string, file = 'docs/new.md') => pagePassages(file, `# New\n\n${text}\n`).flatMap(mistakesIn);
const inSource = (file: string, text: string) => sourcePassages(file, `const fix = '${text}';`).flatMap(mistakesIn);

test.for([
  [block('sh', 'landfall suspend --all -n landfall-system'), 'the namespace is landfall, not landfall-system'],
  ['Name the Helm values in `git.helm.valueFiles`.', 'there is no field git.helm.valueFiles'],
  [block('sh', 'landfall set-image . api:2 \\\n  --no-pin | cat -n'), 'set-image has no --no-pin'],
  [block('console', '$ kubectl landfall rolout deploy/api'), 'there is no command rolout'],
  ['Run `resume --again`.', 'resume has no --again'],
  ['Pass `--enable heel`.', '--enable does not take heel'],
  ['Pass `--force-git`.', 'no command has --force-git'],
  ['With Flux, pass `--force-life`.', 'no command has --force-life'],
  ['With Flux, set `spec.verify.interval`.', 'there is no field spec.verify.interval'],
  ['Set `onFailure: Rollback`.', 'onFailure does not take Rollback'],
  [block('yaml', 'gates: { minimumAge: 1h }'), 'there is no field gates.minimumAge'],
  [block('yaml', 'kind: RolloutPolicy\nspec: { template: { images: [] } }'), 'there is no field spec.template.images'],
  [block('yaml', 'apiVersion: landfall.dev/v1alpha1\nkind: Rollout'), 'there is no kind Rollout'],
  [block('sh', 'helm install landfall ./chart --set image.name=x'), 'there is no field image.name'],
  ['Annotate it with `landfall.dev/track`.', 'nothing reads landfall.dev/track'],
  ['It ends with `TagMissing`.', 'there is no reason or field TagMissing'],
])('the mistake in %j is found', ([text, mistake]) => {
  expect(inPage(text)).toEqual([mistake]);
});

test('a fix is held to the command that prints it, and to the schemas', () => {
  const unpin = 'Give the chart a value for the digest, or write the tag alone: pin: false, or --no-pin.';
  expect(inSource('src/render/proof.ts', unpin)).toEqual(['set-image has no --no-pin']);
  expect(inSource('src/rollout/steps/streams.ts', unpin)).toEqual([]);
  expect(inSource('src/rollout/step.ts', 'Name it in git.helm.valueFiles.')).toEqual([
    'there is no field git.helm.valueFiles',
  ]);
  expect(inSource('src/rollout/step.ts', 'Run landfall undo --retry, and wait.')).toEqual(['undo has no --retry']);
});

test("another tool's names pass, where it is clear whose they are", () => {
  const theirs = 'It takes `--watch-all-namespaces`, `git.push.refspec`, `spec.sourceRef` and `RemovedTemplateField`.';
  expect(inPage(theirs)).toHaveLength(4);
  expect(inPage(theirs, 'docs/other-tools/new.md')).toEqual([]);
  expect(inPage('Flux takes `--watch-all-namespaces`, and `spec.sourceRef`.')).toEqual([]);
  expect(inPage('Set `git.helm.valueFiles`.', 'docs/other-tools/new.md')).toHaveLength(1);
});
