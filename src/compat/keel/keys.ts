import type { Problem } from '../../base/problem.ts';
import { didYouMean } from '../../base/text.ts';
import type { Labels, ObjectMeta } from '../../model/api/objects.ts';
import { ignored, quoted } from './problems.ts';

export type Home = 'annotations' | 'labels';

export interface Key {
  name: string;
  value: string;
  home: Home;
}

/** Keel has no one rule for where a key is looked up. The first home that has it wins. */
interface KeyRule {
  homes: Home[];
  oldName?: string;
  anyCase?: boolean;
}

const annotationsFirst: Home[] = ['annotations', 'labels'];
const labelsFirst: Home[] = ['labels', 'annotations'];

const rules = {
  policy: { homes: annotationsFirst, oldName: 'keel.observer/policy' },
  trigger: { homes: annotationsFirst },
  pollSchedule: { homes: ['annotations'] },
  matchTag: { homes: annotationsFirst, oldName: 'keel.sh/match-tag' },
  matchPreRelease: { homes: annotationsFirst },
  // Keel polls for a label too, but updates init containers only for the annotation.
  initContainers: { homes: ['annotations'] },
  imageVolumes: { homes: labelsFirst, anyCase: true },
  monitorContainers: { homes: annotationsFirst, anyCase: true },
  imagePullSecret: { homes: labelsFirst, anyCase: true },
  notify: { homes: annotationsFirst },
  releaseNotes: { homes: annotationsFirst },
  approvals: { homes: labelsFirst },
  approvalDeadline: { homes: labelsFirst },
} satisfies Record<string, KeyRule>;

export type Setting = keyof typeof rules;

const settings = Object.keys(rules) as Setting[];
/** Keel writes these itself. */
const records = ['keel.sh/digest', 'keel.sh/update-time'];
const mostKeys = 40;

const isKeels = (name: string): boolean => /^keel\.(sh|observer)\//i.test(name) && !records.includes(name);
const anOf = (home: Home): string => (home === 'labels' ? 'a label' : 'an annotation');

export function hasKeelKeys(meta: Pick<ObjectMeta, Home> | undefined): boolean {
  return [meta?.annotations, meta?.labels].some((keys) => Object.keys(keys ?? {}).some(isKeels));
}

function isNameOf(setting: Setting, name: string): boolean {
  const { oldName, anyCase }: KeyRule = rules[setting];
  const own = `keel.sh/${setting}`;
  return name === own || name === oldName || (anyCase === true && name.toLowerCase() === own.toLowerCase());
}

function keysIn(home: Home, given: Labels | undefined): Key[] {
  // A file that no API server has seen may have a number or a boolean.
  return Object.entries(given ?? {}).flatMap(([name, value]) =>
    isKeels(name) ? { name, value: String(value ?? ''), home } : [],
  );
}

/** A workload's Keel keys. It remembers which were read, so that it can tell of the others. */
export class Keys {
  readonly #all: Key[];
  readonly #winners = new Map<Setting, Key | undefined>();

  constructor({ annotations, labels }: ObjectMeta) {
    this.#all = [...keysIn('annotations', annotations), ...keysIn('labels', labels)];
  }

  read(setting: Setting, homes: Home[] = rules[setting].homes): Key | undefined {
    const named = this.#all.filter(({ name }) => isNameOf(setting, name));
    const inFirstHome = homes.map((home) => named.filter((key) => key.home === home)).find(({ length }) => length > 0);
    const key = inFirstHome?.find(({ name }) => name === `keel.sh/${setting}`) ?? inFirstHome?.[0];
    this.#winners.set(setting, key);
    return key;
  }

  /** For each key that is unknown, that is where Keel does not look, or that another overrides. */
  passedOver(): Problem[] {
    return this.#all.slice(0, mostKeys).flatMap(({ name, value, home }) => {
      const setting = settings.find((one) => isNameOf(one, name));
      if (!setting) {
        const hint = didYouMean(name.replace(/^[^/]*\//, ''), settings);
        return ignored(`${name} is no key of Keel's.${hint}`, 'Correct it or remove it.');
      }
      if (!this.#winners.has(setting)) return [];
      const winner = this.#winners.get(setting);
      if (!winner) {
        const other = anOf(home === 'labels' ? 'annotations' : 'labels');
        return ignored(`${name} has no effect as ${anOf(home)} here, as in Keel.`, `Make it ${other}.`);
      }
      if (winner.value === value) return [];
      const cause = `${name} is ${quoted(value)} as ${anOf(home)}, but ${winner.name} as ${anOf(winner.home)} wins with ${quoted(winner.value)}.`;
      return ignored(cause, 'Remove one of the two.');
    });
  }
}
