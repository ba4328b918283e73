import { createWriteStream, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { pack } from 'tar-stream';
import { archiveName, executableName, notices, type Platform } from './platforms.ts';

/** Packs the executable in a folder with its licences, which krew wants too. The archive is written beside them. */
export async function writeArchive(folder: string, platform: Platform): Promise<string> {
  const modes = { [executableName(platform)]: 0o755, LICENSE: 0o644, [notices]: 0o644 };
  const archive = pack();
  for (const [name, mode] of Object.entries(modes)) archive.entry({ name, mode }, readFileSync(join(folder, name)));
  archive.finalize();
  const path = join(folder, archiveName(platform));
  await pipeline(archive, createGzip(), createWriteStream(path));
  return path;
}
