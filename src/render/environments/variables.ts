import { stringify } from 'yaml';
import { spend } from '../../base/budget.ts';
import { mapTexts, valueAt } from '../../base/json.ts';
import { Refusal, tried } from '../../base/problem.ts';
import { parseYaml } from '../../model/edit/document.ts';
import type { Values } from '../contract.ts';

/** Flux's `postBuild` substitution. */

export interface Variables {
  values: ReadonlyMap<string, string>;
  /** Some come from a ConfigMap or a Secret that is not at hand. */
  isPartial: boolean;
}

/** A variable that is not known, or is cut or changed as a shell can do it, stays as it is written. */
function substituteText(text: string, { values, isPartial }: Variables): string {
  return text.replace(/\$(\$?)\{(\w+)(?:(:?[-=])([^}]*))?(\}?)/g, (all, escaped, name, operator, fallback, end) => {
    if (!end) return all;
    if (escaped) return all.slice(1);
    const value = values.get(name);
    if (value === undefined) return operator && !isPartial ? fallback : all;
    spend(4 * value.length, `The variable ${name}`);
    return operator ? value || fallback : value;
  });
}

function substituteValue(value: string, variables: Variables): unknown {
  if (!value.includes('${')) return value;
  const text = substituteText(value, variables);
  if (text === value || value.includes('\n')) return text;
  // Flux works on the YAML text, so a bare `${tag}` that holds 1.10 becomes the number 1.1.
  const read = tried(() => parseYaml(substituteText(stringify(value, { lineWidth: 0 }), variables), 'A value', 'go'));
  return read instanceof Refusal ? text : (read[0] ?? null);
}

export function substitute(object: Values, variables: Variables): Values {
  const isDisabled = ['labels', 'annotations'].some(
    (key) => valueAt(object, ['metadata', key, 'kustomize.toolkit.fluxcd.io/substitute']) === 'disabled',
  );
  return isDisabled ? object : (mapTexts(object, (text) => substituteValue(text, variables)) as Values);
}
