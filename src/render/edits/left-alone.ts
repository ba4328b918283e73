import { isWithin } from '../../base/path.ts';
import type { Problem } from '../../base/problem.ts';
import { Refusal, tried } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import { textIn } from '../../model/edit/listing.ts';
import type { Tree } from '../../model/edit/tree.ts';
import { namesRepository, type WantedImage } from '../../model/edit/wanted.ts';
import { splitHost, splitReference } from '../../model/image/reference.ts';
import type { RepositoryIndex } from '../environments/repository-index.ts';

/** Whether a text names the repository, and shows no sign of the wanted version or has another beside it. */
function namesAnotherVersion(text: string, images: readonly WantedImage[]): boolean {
  const parts = images.map(({ image }) => splitReference(image));
  return images.some((wanted, position) => {
    const names = [wanted.image, wanted.replaces ?? []].flat().map((one) => splitHost(splitReference(one).name).path);
    if (!names.some((name) => text.includes(name.replace(/^library\//, '')))) return false;
    const mentions = (text.match(/(?:[\w./:@-]|\$\{[^}\s]*\})+/g) ?? [])
      .map((word) => word.replace(/(?<![.:])[.:]+$/, ''))
      .filter((word) => namesRepository(wanted, word));
    const tags = mentions.flatMap((word) => splitReference(word).tag ?? []);
    if (tags.some((tag) => !parts.some((part) => part.tag === tag))) return true;
    const { tag, digest } = parts[position] ?? {};
    // A name of one word, such as nginx, is as likely to be prose.
    return mentions.some((word) => word.includes('/')) && !text.includes(tag ?? digest ?? '');
  });
}

/** Of any kind: a script or a Jsonnet file may deploy the image too. */
export function filesLeftAlone(
  edited: Tree,
  index: RepositoryIndex,
  folder: string,
  images: readonly WantedImage[],
): string[] {
  const isText = (file: string): boolean => !/\.(png|jpe?g|gif|ico|pdf|t?gz|zip|jar|woff2?)$/i.test(file);
  return index.files
    .filter((file) => isWithin(file, folder) && isText(file))
    .filter((file) => {
      const text = tried(() => textIn(edited, file));
      return !(text instanceof Refusal) && namesAnotherVersion(text, images);
    })
    .sort();
}

export function leftAloneWarning(files: readonly string[]): Problem[] {
  const cause = `These name the repository and were left alone: ${listed(files, 20)}.`;
  const fix =
    'Nothing, if they only describe the image or run another flavour of it. Else edit them: --path sets any one value.';
  return files.length > 0 ? [{ reason: 'ImageLeftAlone', cause, fix }] : [];
}
