import { sameJson } from '../../../base/json.ts';
import { decode } from '../../../model/edit/encoding.ts';
import type { PlannedEdits } from '../../../ports/writer.ts';
import { findMarkers, type Marker } from '../markers.ts';
import type { MarkedImage } from './marked-images.ts';

const isKept = (marker: Marker, planned: readonly Marker[]): boolean =>
  planned.some(
    ({ document, path, value }) =>
      document === marker.document && sameJson(path, marker.path) && value === marker.value,
  );

/** The first marked image of which another writer's commit would replace or remove a value. */
export function editedAmong(
  images: readonly MarkedImage[],
  { edits, files = [] }: PlannedEdits,
): MarkedImage | undefined {
  for (const { path, content } of files) {
    const inFile = images.filter(({ file }) => file === path);
    if (inFile.length === 0) continue;
    const { markers: planned } = findMarkers(decode(Buffer.from(content)).text, path);
    // The plan may be of an earlier commit or another repository, so a file that differs is no proof by itself.
    const isReplaced = (marker: Marker): boolean =>
      !isKept(marker, planned) && edits.some(({ from }) => from === marker.value);
    const edited = inFile.find(({ markers }) => markers.some(isReplaced));
    if (edited) return edited;
  }
  return undefined;
}
