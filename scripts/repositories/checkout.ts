import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { findCharts, firstCiValues, type Stock } from './charts.ts';
import { type Fault, faultsOfAnyChange } from './faults.ts';
import { findKustomizations } from './kustomizations.ts';
import type { Render, Renderer } from './render.ts';
import type { Subject } from './subject.ts';
import { inPairs } from './tools.ts';
import { copyCheckout, filesUnder, hashOf, type Workspace } from './workspace.ts';

/** A copy of a checkout that is never edited, with its subjects and what they render. */
export class Checkout {
  readonly root: string;
  readonly subjects: Subject[];
  readonly supplied: string[];
  readonly lenders: string[];
  readonly #files: string[];
  readonly #contents: string;
  readonly #renderer: Renderer;
  readonly #documents = new Map<Subject, string[]>();
  readonly #unsteady = new Map<Subject, Set<string | undefined>>();

  constructor(folder: string, root: string, stock: Stock, renderer: Renderer) {
    copyCheckout(folder, root);
    this.root = root;
    this.#renderer = renderer;
    this.#files = filesUnder(root);
    const charts = findCharts(folder, root, this.#files, stock);
    this.subjects = [...charts.subjects, ...findKustomizations(root, this.#files)];
    this.supplied = charts.supplied;
    this.lenders = charts.lenders;
    this.#contents = hashOf(root, filesUnder(root));
  }

  readonly hasChart = (path: string): boolean => existsSync(join(this.root, path, 'Chart.yaml'));

  /** Renders each subject, or marks it as skipped. */
  async renderAll(): Promise<void> {
    const render = (subject: Subject): Promise<Render> => this.#renderer.cached(subject, this.root, this.#contents);
    await inPairs(this.subjects, async (subject) => {
      // A folder that is both is deployed through its kustomization, and its path cannot say which is meant.
      if (subject.kind === 'chart' && this.subjects.some((other) => other !== subject && other.path === subject.path)) {
        subject.skipped ??= 'also a kustomization';
      }
      if (subject.skipped) return;
      let result = await render(subject);
      if (result.kind === 'failed' && subject.kind === 'chart') {
        subject.values = firstCiValues(subject, this.#files);
        if (subject.values) result = await render(subject);
      }
      if (result.kind === 'failed') subject.skipped = `does not render: ${result.error}`;
      else this.#documents.set(subject, result.documents);
    });
  }

  before(subject: Subject): string[] {
    return this.#documents.get(subject) ?? [];
  }

  after(subject: Subject, { root }: Workspace, changed: readonly string[]): Promise<Render> {
    return this.#renderer.cached(subject, root, this.#contents + hashOf(root, changed));
  }

  /** Drops the faults in fields that differ between two renders of the unedited input, such as a generated password. */
  async steady(subject: Subject, faults: readonly Fault[]): Promise<Fault[]> {
    const places = this.#unsteady.get(subject) ?? new Set();
    this.#unsteady.set(subject, places);
    const left = (): Fault[] => faults.filter(({ place }) => !place || !places.has(place));
    // Not once for all cases: a field that holds the time may have been the same the last time.
    if ((subject.kind === 'chart' || subject.inflatesChart) && left().some(({ place }) => place)) {
      const again = await this.#renderer.afresh(subject, this.root);
      const changes = again.kind === 'rendered' ? faultsOfAnyChange(this.before(subject), again.documents) : [];
      for (const { place } of changes) places.add(place);
    }
    return left();
  }
}
