import { sameJson } from '../../../base/json.ts';
import { decode } from '../../../model/edit/encoding.ts';
import type { PlannedEdits } from '../../../ports/writer.ts';
import { findMarkers, type Marker } from '../markers.ts';
import type { MarkedImage } from './marked-images.ts';

const isSamePlace = (a: Marker, b: Marker): boolean => a.document === b.document && sameJson(a.path, b.path);

/** The first marked image of which another writer's commit would replace a value. */
export function editedAmong(
  images: readonly MarkedImage[],
  { edits, files = [] }: PlannedEdits,
): MarkedImage | undefined {
  for (const { path, content } of files) {
    const inFile = images.filter(({ file }) => file === path);
    if (inFile.length === 0) continue;
    const { markers: planned } = findMarkers(decode(Buffer.from(content)).text, path);
    // The plan may be of an earlier commit, where a marker had another value.
    const written = planned.filter(({ value }) => edits.some(({ to }) => to === value));
    const isReplaced = (marker: Marker): boolean =>
      written.some((other) => isSamePlace(marker, other) && other.value !== marker.value);
    const edited = inFile.find(({ markers }) => markers.some(isReplaced));
    if (edited) return edited;
  }
  return undefined;
}
