import { readFile } from 'node:fs/promises';
import { getAsset, isSea } from 'node:sea';
import { fileURLToPath } from 'node:url';

/** Finds the files of dist/, which lie beside the package's command, and inside the single executable. */

/** This module is bundled into dist/chunks. */
const inPackage = (path: string): string => fileURLToPath(new URL(`../${path}`, import.meta.url));

export async function readShipped(path: string): Promise<Buffer> {
  return isSea() ? Buffer.from(getAsset(path)) : readFile(inPackage(path));
}

/** The command that runs `controller/rank.ts`. The executable takes no flags of Node's, so those go in NODE_OPTIONS. */
export const rankingProgram = (): string[] => [process.execPath, isSea() ? '__rank' : inPackage('rank.js')];
