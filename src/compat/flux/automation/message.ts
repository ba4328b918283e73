import { groupBy, uniqueBy } from '../../../base/collections.ts';
import { invalidArgument, type Problem, Refusal, tried } from '../../../base/problem.ts';
import { checkTemplate, executeTemplate } from '../../../base/template/execute.ts';
import { asText, type TemplateMap, type TemplateStruct, type TemplateValue } from '../../../base/template/functions.ts';
import { TemplateError } from '../../../base/template/parse.ts';
import { sentence } from '../../../base/text.ts';
import { parseReference } from '../../../model/image/reference.ts';
import type { AutomationGit } from '../kinds.ts';
import { type ImageRef, type MarkedObject, type Marker, referenceOf, valueFor } from '../markers.ts';
import { canonicalName, canonicalRegistry } from '../reflector/tags.ts';
import { sprigFunctions } from './sprig.ts';

/** The commit message, from Flux's template and Flux's data. */

export interface MessageChange {
  /** From `update.path`. */
  file: string;
  marker: Marker;
  ref: ImageRef;
}

const defaultMessage = 'Update from image update automation';

function named(Namespace: string, Name: string): TemplateStruct {
  const whole = `${Namespace}/${Name}`;
  return { Namespace, Name, String: whole, [asText]: whole };
}

function objectData({
  apiVersion: APIVersion,
  kind: Kind,
  name: Name,
  namespace: Namespace,
}: MarkedObject): TemplateStruct {
  return { APIVersion, Kind, Name, Namespace, [asText]: `{{{${APIVersion} ${Kind}} {${Name} ${Namespace}}}}` };
}

function changeData({ marker, ref }: MessageChange): TemplateStruct {
  const [OldValue, NewValue, Setter] = [marker.value, valueFor(marker, ref), marker.setter];
  return { OldValue, NewValue, Setter, [asText]: `{${OldValue} ${NewValue} ${Setter}}` };
}

function imageData({ marker, ref }: MessageChange): TemplateStruct {
  const [repository, whole] = [parseReference(ref.name), referenceOf(ref)];
  const Identifier = ref.digest ?? ref.tag;
  const Name = `${canonicalName(repository)}${ref.digest ? '@' : ':'}${Identifier}`;
  const where = { Registry: canonicalRegistry(repository), Repository: repository.repository };
  return { String: whole, Identifier, Name, ...where, Policy: named(marker.namespace, marker.policy), [asText]: whole };
}

const distinct = (items: TemplateStruct[]): TemplateStruct[] => uniqueBy(items, (item) => item[asText] ?? '');

type DataOf = (changes: readonly MessageChange[]) => TemplateValue;

function byObject(changes: readonly MessageChange[], dataOf: DataOf): TemplateMap {
  const groups = groupBy(changes, ({ marker }) => JSON.stringify(marker.object));
  return new Map([...groups.values()].map((own) => [objectData(own[0].marker.object), dataOf(own)]));
}

function byFile(changes: readonly MessageChange[], dataOf: DataOf): TemplateMap {
  return new Map([...groupBy(changes, ({ file }) => file)].map(([file, own]) => [file, dataOf(own)]));
}

/** `.Updated` is what templates from before Flux 2.7 use. */
function resultsOf(changes: readonly MessageChange[]): TemplateStruct {
  const changesByObject: DataOf = (some) => byObject(some, (own) => own.map(changeData));
  const images: DataOf = (some) => distinct(some.map(imageData));
  const Updated = {
    Images: images(changes),
    Objects: byObject(changes, images),
    Files: byFile(changes, (own) => ({ Objects: byObject(own, images) })),
  };
  const Changed = {
    FileChanges: byFile(changes, changesByObject),
    Objects: changesByObject(changes),
    Changes: distinct(changes.map(changeData)),
    ImageResult: Updated,
  };
  return { Changed, Updated };
}

const templateOptions = { functions: sprigFunctions, lateFields: true };

function refusingFaults<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    const cause = `spec.git.commit.messageTemplate cannot be used: ${sentence(error.message)}`;
    throw invalidArgument(cause, 'Use the fields and functions in docs/other-tools/flux.md.');
  }
}

export function commitMessage(
  { namespace = '', name }: { namespace?: string; name: string },
  { messageTemplate, messageTemplateValues = {} }: Omit<AutomationGit['commit'], 'author'>,
  changes: readonly MessageChange[],
): string {
  const Values = new Map(Object.entries(messageTemplateValues));
  const data = { AutomationObject: named(namespace, name), Values, ...resultsOf(changes) };
  return refusingFaults(() => executeTemplate(messageTemplate || defaultMessage, data, templateOptions));
}

/** Said before there is anything to commit, so that the first release is not the one to find it. */
export function templateWarnings(messageTemplate = ''): Problem[] {
  const fault = tried(() => refusingFaults(() => checkTemplate(messageTemplate, templateOptions)));
  return fault instanceof Refusal ? [fault.problem] : [];
}
