import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { exec } from '../../sandbox/exec.ts';

test('the import check catches an import that points up', async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'landfall-layers-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const folder of ['model', 'cli']) mkdirSync(join(cwd, 'src', folder), { recursive: true });
  writeFileSync(join(cwd, 'src/cli/top.ts'), 'export const top: number = 1;');
  writeFileSync(join(cwd, 'src/model/low.ts'), "export { top } from '../cli/top.ts';");
  const args = ['src', '--config', resolve('.dependency-cruiser.cjs'), '--output-type', 'json'];
  const { summary } = JSON.parse(await exec(resolve('node_modules/.bin/depcruise'), args, { cwd }));
  expect(summary.violations).toMatchObject([
    { from: 'src/model/low.ts', rule: { name: 'imports-point-down', severity: 'error' } },
  ]);
});
