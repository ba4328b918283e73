import { getOrCreate, unique } from '../../../base/collections.ts';
import { splitReference } from '../../../model/image/reference.ts';
import { type Marker, valueFor } from '../markers.ts';
import { replaceTraces, traceNumbersIn, traceText } from '../trace-text.ts';
import { changesRepository, type MarkedImage } from './marked-images.ts';

/** The markers of one branch, each with the trace that stands in for its tag or digest in a render. */

export interface TracedMarker {
  image: MarkedImage;
  marker: Marker;
}

const digestPrefix = 'sha256:';
/** No image has it. */
const missing = '?';

/** A repository stays readable, as overlays match on it. */
export const canBeTraced = ({ image, marker }: TracedMarker): boolean =>
  marker.part !== 'name' && (marker.part !== 'digest' || image.ref.digest !== undefined);

export class MarkerTraces {
  /** By the number of the trace. It stays the same while only values change, so that renders are shared. */
  readonly #markers: TracedMarker[];
  /** By file, what to set its markers to. */
  readonly changes = new Map<string, { marker: Marker; value: string }[]>();

  constructor(readonly images: readonly MarkedImage[]) {
    this.#markers = images.flatMap((image) => image.markers.map((marker) => ({ image, marker })));
    for (const [number, traced] of this.#markers.entries()) {
      const { image, marker } = traced;
      const trace = traceText(number);
      const ref = { name: image.ref.name, tag: trace, digest: image.ref.digest && `${digestPrefix}${trace}` };
      getOrCreate(this.changes, image.file, () => []).push({ marker, value: valueFor(marker, ref) });
    }
  }

  markersIn(text: string): TracedMarker[] {
    return unique(traceNumbersIn(text)).flatMap((number) => this.#markers[number] ?? []);
  }

  /** What a rendered image becomes once the policies' choices are committed. */
  withChoices(rendered: string): string {
    return this.#filled(rendered, ({ image }) => image.ref);
  }

  /** What it is with the values that Git has now. Unknown where one is empty, as a chart then takes a default. */
  withValuesInGit(rendered: string): string | undefined {
    const filled = this.#filled(rendered, ({ marker: { part, value } }) =>
      part ? { [part]: value } : splitReference(value),
    );
    const isRenamed = this.markersIn(rendered).some(({ image }) => changesRepository(image));
    return isRenamed || filled.includes(missing) ? undefined : filled;
  }

  #filled(rendered: string, versionOf: (traced: TracedMarker) => { tag?: string; digest?: string }): string {
    const [tagged = '', pinned] = rendered.split('@');
    const fill = (text: string, part: 'tag' | 'digest'): string =>
      replaceTraces(text, (number) => {
        const traced = this.#markers[number];
        return (traced && versionOf(traced)[part]?.replace(digestPrefix, '')) || missing;
      });
    return pinned === undefined ? fill(tagged, 'tag') : `${fill(tagged, 'tag')}@${fill(pinned, 'digest')}`;
  }
}
