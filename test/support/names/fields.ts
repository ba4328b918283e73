import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import { ownKinds } from '../../../src/controller/features.ts';
import { configSchema } from '../../../src/model/api/config.ts';
import { crdOf, openApiSchema } from '../../../src/model/api/crd.ts';
import type { Passage } from './passages.ts';
import { isAboutOthers, isNearly, mayBeAnothersField } from './whose.ts';

/** Holds YAML and dotted paths to the schemas of Landfall's kinds, its configuration and the chart's values. */

const kinds = new Map(
  (await ownKinds()).map(crdOf).map(({ spec }) => [spec.names.kind, spec.versions[0].schema.openAPIV3Schema]),
);
const values = JSON.parse(readFileSync('chart/values.schema.json', 'utf8'));
const config = openApiSchema(configSchema);

const isMap = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);
const entryOf = ({ additionalProperties }) => (isMap(additionalProperties) ? additionalProperties : undefined);

/** A path leaves out the step into a list's items. */
const itemOf = (schema) => (schema.items ? itemOf(schema.items) : schema);

function objectsIn(schema) {
  const { properties, ...more } = itemOf(schema);
  const below = [...Object.values(properties ?? {}), entryOf(more) ?? []].flat().flatMap(objectsIn);
  return properties ? [itemOf(schema), ...below] : below;
}

/** A fragment or a path may start at any of these. */
const objects = [...kinds.values(), config, values].flatMap(objectsIn);
const holding = (key: string) => objects.filter(({ properties }) => Object.hasOwn(properties, key));

export const everyField = new Set(objects.flatMap(({ properties }) => Object.keys(properties)));

function valueMistakes(value, given, path = ''): string[] {
  const schema = itemOf(given);
  if (Array.isArray(value)) return value.flatMap((item) => valueMistakes(item, schema, path));
  if (!isMap(value)) {
    const isWrong = schema.enum && /^[\w-]+$/.test(value ?? '') && !schema.enum.includes(value);
    return isWrong ? [`${path} does not take ${value}`] : [];
  }
  return Object.entries(value).flatMap(([key, item]) => {
    const [below, here] = [schema.properties?.[key] ?? entryOf(schema), path ? `${path}.${key}` : key];
    if (below) return valueMistakes(item, below, here);
    if (schema['x-kubernetes-preserve-unknown-fields']) return [];
    return schema.properties || ['string', 'boolean', 'integer'].includes(schema.type)
      ? `there is no field ${here}`
      : [];
  });
}

/** Those of the place that it fits best. */
function fragmentMistakes(value): string[] {
  const places = new Set(Object.keys(value).flatMap(holding));
  return [...places].map((place) => valueMistakes(value, place)).sort((a, b) => a.length - b.length)[0] ?? [];
}

function documentMistakes(document, passage: Passage): string[] {
  if (Array.isArray(document)) return document.flatMap((item) => documentMistakes(item, passage));
  if (!isMap(document)) return [];
  const { apiVersion = '', kind, metadata: _metadata, ...fields } = document;
  if (kinds.has(kind) && /^(landfall|$)/.test(apiVersion)) return valueMistakes(fields, kinds.get(kind));
  if (apiVersion.startsWith('landfall')) return [`there is no kind ${kind}`];
  return kind || isAboutOthers(passage) ? [] : fragmentMistakes(fields);
}

const documentsIn = (text: string) => parseAllDocuments(text, { logLevel: 'silent' });

function yamlMistakes(passage: Passage): string[] {
  return documentsIn(passage.text).flatMap((document) =>
    document.errors.length > 0 ? 'it is not YAML' : documentMistakes(document.toJS(), passage),
  );
}

const nested = (keys: string[], value) => keys.reduceRight((inner, key) => ({ [key]: inner }), value);

/** Kubernetes' objects and other tools' resources have these too, at the top or in their spec. */
const common = ['spec', 'status', 'metadata', 'template', 'selector', 'image', 'images', 'helm', 'kustomize', 'plugin'];
const ownSections = new Set([...everyField].filter((field) => !common.includes(field)));

function pathMistakes(path: string, value, passage: Passage): string[] {
  const keys = path.replace(/\[[^\]]*\]/g, '').split('.');
  const mistakes = everyField.has(keys[0]) ? fragmentMistakes(nested(keys, value)) : [];
  if (mistakes.length === 0) return [];
  const [first, second] = keys
    .join('.')
    .replace(/^(spec\.)?(template\.)?/, '')
    .split('.');
  const isOwnSection = second !== undefined && ownSections.has(first);
  if (!isOwnSection) return mayBeAnothersField(passage) ? [] : mistakes;
  // Flux's automation has a `git` too, and Image Updater has keys such as `git.user`.
  const siblings = holding(first).flatMap(({ properties }) => Object.keys(itemOf(properties[first]).properties ?? {}));
  const goesOnAsOurs = siblings.includes(second) || isNearly(second, siblings);
  return isAboutOthers(passage) && !goesOnAsOurs ? [] : mistakes;
}

const step = String.raw`[a-z][a-zA-Z0-9]*(?:\[[^\]\s]*\])?`;
const fileOrHost = /\.(ya?ml|toml|json|md|ts|js|txt|sh|conf|crt|key|pem|pub|io|com|dev|org)$/;
const pathInSentence = new RegExp(String.raw`(?<![\w./…:"-])${step}(?:\.${step})+(?![\w/…-]|\.[\w…])`, 'g');
const pathInSpan = new RegExp(String.raw`^(${step}(?:\.${step})*)(?:: (.+))?$`);

export function fieldMistakes(passage: Passage): string[] {
  const { form, text } = passage;
  if (form === 'yaml') return yamlMistakes(passage);
  if (form === 'shell') {
    const paths = /\blandfall\b/.test(text) ? (text.match(/(?<=--set(?:-\w+)? ['"]?)[\w.]+/g) ?? []) : [];
    return paths.flatMap((path) => valueMistakes(nested(path.split('.'), null), values));
  }
  if (form === 'sentence') {
    const paths = (text.match(pathInSentence) ?? []).filter((path) => !fileOrHost.test(path));
    return paths.flatMap((path) => pathMistakes(path, null, passage));
  }
  const [, path, value] = pathInSpan.exec(text) ?? [];
  if (!path || (fileOrHost.test(path) && !value)) return [];
  return pathMistakes(path, value ? documentsIn(value)[0]?.toJS() : null, passage);
}
