// Writes every generated file. With --check it writes nothing, and fails if one is out of date.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { chartFiles, deployFiles } from './generate/chart.ts';
import { apiPage, cliPage } from './generate/reference.ts';

const checking = process.argv.includes('--check');

function settle(files: Record<string, string>): void {
  for (const [path, content] of Object.entries(files)) {
    if (existsSync(path) && readFileSync(path, 'utf8') === content) continue;
    if (checking) {
      console.error(`${path} is out of date. Run: npm run docs`);
      process.exitCode = 1;
      continue;
    }
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    console.log(`wrote ${path}`);
  }
}

settle({
  'docs/reference/cli.md': await cliPage(),
  'docs/reference/api.md': apiPage(),
  ...(await chartFiles()),
});
settle(await deployFiles());
