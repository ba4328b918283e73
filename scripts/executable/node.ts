import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** The Node that runs the build is the one that goes into the executable. */

/** From the folder of `node`: on Windows, in nodejs.org's archives and images, and in Linux packages. */
const licencePlaces = ['LICENSE', '../LICENSE', '../share/doc/nodejs/LICENSE', '../share/doc/node/LICENSE'];
const useOfficial = 'Build with a Node from nodejs.org.';

/** The options with which it was linked to the system's libraries. */
export const sharedBuildOptions = (): string[] =>
  Object.entries(process.config.variables).flatMap(([name, value]) =>
    name.startsWith('node_shared') && String(value) === 'true' ? name : [],
  );

export function refuseSharedLibraries(): void {
  const shared = sharedBuildOptions();
  if (shared.length === 0) return;
  const cause = `${process.execPath} is built with ${shared.join(', ')}, so a copy would not run on another machine.`;
  throw new Error(`${cause} ${useOfficial}`);
}

/** Its licence holds those of V8, OpenSSL and the rest. */
export function nodeNotice(): string {
  const folder = dirname(realpathSync(process.execPath));
  const texts = licencePlaces.map((place) => join(folder, place)).filter(existsSync);
  const licence = texts
    .map((path) => readFileSync(path, 'utf8'))
    .find((text) => text.startsWith('Node.js is licensed'));
  if (!licence) throw new Error(`Node's LICENSE is not beside ${process.execPath}. ${useOfficial}`);
  return `Node.js ${process.versions.node} (see below)\n\n${licence}`;
}
