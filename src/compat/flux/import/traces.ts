import { isRecord, type Path } from '../../../base/json.ts';
import { splitReference } from '../../../model/image/reference.ts';
import { findMarkers, type Marker, type SkippedMarker, setMarkers } from '../markers.ts';
import { traceNumbersIn, traceText } from '../trace-text.ts';

/** Finds where each marker leads, by the traces in what was built. */

export interface PlacedMarker extends Marker {
  file: string;
  /** Where it, or a marker beside it, sets the repository too: what the file has there now. */
  markedRepository?: string;
}

export class Traces {
  readonly markers: PlacedMarker[] = [];
  readonly skipped: (SkippedMarker & { file: string })[] = [];

  /** Gives the text with a trace in each marked version. A marked repository stays as it is. */
  addTo(file: string, text: string): string {
    const { markers, skipped } = findMarkers(text, file);
    this.skipped.push(...skipped.map((one) => ({ ...one, file })));
    const changes = markers
      .filter(({ part }) => part !== 'name')
      .map((marker) => {
        const ofName = markers.find(
          ({ part, policy, document }) => part === 'name' && policy === marker.policy && document === marker.document,
        );
        const name = splitReference(marker.value).name || 'image';
        const number = this.markers.push({ ...marker, file, markedRepository: marker.part ? ofName?.value : name }) - 1;
        const trace = traceText(number);
        const whole = `${name}:${trace}`;
        return { marker, value: marker.part === 'tag' ? trace : marker.part === 'digest' ? `sha256:${trace}` : whole };
      });
    return changes.length > 0 ? setMarkers(text, changes) : text;
  }

  /** The markers whose traces a built value holds, with the place and the text there. */
  *foundIn(value: unknown, path: Path = []): Generator<{ marker: PlacedMarker; path: Path; text: string }> {
    if (Array.isArray(value))
      for (const [position, item] of value.entries()) yield* this.foundIn(item, [...path, position]);
    else if (isRecord(value))
      for (const [key, item] of Object.entries(value)) yield* this.foundIn(item, [...path, key]);
    else if (typeof value === 'string')
      for (const number of traceNumbersIn(value)) {
        const marker = this.markers[number];
        if (marker) yield { marker, path, text: value };
      }
  }
}
