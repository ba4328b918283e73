import { unique } from '../../../base/collections.ts';
import { fingerprint } from '../../../base/json.ts';
import { splitReference } from '../../../model/image/reference.ts';
import { type Marker, valueFor } from '../markers.ts';
import { mostTraces, traceNumbersIn, traceText } from '../trace-text.ts';
import { isSourceVersion, type MarkedImage, type MarkerChange } from './marked-images.ts';

/** The markers of one branch, each with the trace that stands in for its tag or digest in a render. */

export interface TracedMarker {
  image: MarkedImage;
  marker: Marker;
}

/** Overlays match on a repository, and a chart cannot be fetched without its version. */
export const tracedMarkersOf = ({ file, markers }: MarkedImage): Marker[] =>
  markers.filter((marker) => marker.part !== 'name' && !isSourceVersion(file, marker));

export class MarkerTraces {
  /** By the number of the trace. */
  readonly #markers = new Map<number, TracedMarker>();
  readonly #policies = new Set<string>();
  /** They put the traces in. */
  readonly changes: MarkerChange[] = [];

  constructor(readonly images: readonly MarkedImage[]) {
    for (const image of images) for (const marker of tracedMarkersOf(image)) this.#add({ image, marker });
  }

  markersIn(text: string): TracedMarker[] {
    return unique(traceNumbersIn(text)).flatMap((number) => this.#markers.get(number) ?? []);
  }

  hasTraceFor(policy: string): boolean {
    return this.#policies.has(policy);
  }

  /** The number comes from the marker's place, so that other commits leave most charts' inputs as they were. */
  #add(traced: TracedMarker): void {
    const { image, marker } = traced;
    let number = Number.parseInt(fingerprint([image.file, marker.document, marker.path]), 16) % mostTraces;
    while (this.#markers.has(number)) number = (number + 1) % mostTraces;
    this.#markers.set(number, traced);
    this.#policies.add(image.policy);
    const trace = traceText(number);
    const ref = { name: splitReference(marker.value).name || image.ref.name, tag: trace };
    const value = marker.part === 'digest' ? `sha256:${trace}` : valueFor(marker, ref);
    this.changes.push({ file: image.file, marker, value });
  }
}
