import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { version } from '../../src/base/version.ts';
import { archiveName, executableName, platforms } from './platforms.ts';

/** The files that describe a release's other files. */

const checksums = 'checksums.txt';
/** krew wants it named `landfall.yaml`, which in a release is the controller's manifest. */
const krewFile = 'krew-landfall.yaml';

const sha256Of = (path: string): string => createHash('sha256').update(readFileSync(path)).digest('hex');

function krewManifest(folder: string, homepage: string): string {
  return stringify(
    {
      apiVersion: 'krew.googlecontainertools.github.com/v1alpha2',
      kind: 'Plugin',
      metadata: { name: 'landfall' },
      spec: {
        version: `v${version}`,
        homepage,
        shortDescription: 'Roll out images, and prove that pods run them',
        description:
          'Finds containers that do not run what their tag means now, moves workloads\n' +
          'to new images, live or through Git, and says exactly why when it cannot.\n',
        caveats: 'Writing to Git needs git. Proving an edit of a chart or a kustomization\nneeds helm or kustomize.\n',
        platforms: platforms.map((platform) => ({
          selector: { matchLabels: platform },
          uri: `${homepage}/releases/download/v${version}/${archiveName(platform)}`,
          sha256: sha256Of(join(folder, archiveName(platform))),
          bin: executableName(platform),
        })),
      },
    },
    { lineWidth: 0 },
  );
}

/** Adds the krew manifest and the checksums to a folder that holds all the rest. */
export function describeRelease(folder: string, homepage: string): void {
  const missing = platforms.map(archiveName).filter((name) => !existsSync(join(folder, name)));
  if (missing.length > 0) throw new Error(`${folder} lacks ${missing.join(', ')}.`);
  writeFileSync(join(folder, krewFile), krewManifest(folder, homepage));
  const names = readdirSync(folder).filter((name) => name !== checksums);
  const lines = names.sort().map((name) => `${sha256Of(join(folder, name))}  ${name}\n`);
  writeFileSync(join(folder, checksums), lines.join(''));
}
