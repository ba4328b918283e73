import { readdirSync } from 'node:fs';
import { join } from 'node:path';

const pagesIn = (folder: string, recursive: boolean) =>
  readdirSync(folder, { encoding: 'utf8', recursive }).flatMap((name) =>
    name.endsWith('.md') ? join(folder, name) : [],
  );

export const manualPages = [...pagesIn('.', false), ...pagesIn('docs', true), ...pagesIn('examples', false)];
