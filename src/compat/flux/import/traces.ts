import { isRecord, type Path } from '../../../base/json.ts';
import { splitReference } from '../../../model/image/reference.ts';
import { findMarkers, type Marker, type SkippedMarker, setMarkers } from '../markers.ts';

/**
 * Finds where each marker leads. Its value is replaced by a text of its own, the files are built as Flux builds them,
 * and whatever object then holds that text is the one that the marker sets.
 */

export interface PlacedMarker extends Marker {
  file: string;
  /** Where it, or a marker beside it, sets the repository too: what the file has there now. */
  markedRepository?: string;
}

/** With the number after it, it is valid both as a tag and as the hex of a digest. */
const prefix = 'f1a9'.repeat(14);
const tracePattern = new RegExp(`${prefix}([0-9]{8})`, 'g');

export const hasTrace = (text: string): boolean => text.includes(prefix);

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
        const trace = `${prefix}${String(number).padStart(8, '0')}`;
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
      for (const [, number] of value.matchAll(tracePattern)) {
        const marker = this.markers[Number(number)];
        if (marker) yield { marker, path, text: value };
      }
  }
}
