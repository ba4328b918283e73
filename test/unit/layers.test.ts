import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { exec } from '../../sandbox/exec.ts';

/** The importer, what it imports, and the rule that forbids it, if any. */
const planted = [
  ['model/low', 'cli/top', 'imports-point-down'],
  ['model/api/schema', 'model/select/rank', 'imports-point-down'],
  ['clients/kube/api', 'clients/services', 'imports-point-down'],
  ['features/heal/start', 'features/apps/start', 'siblings-stay-apart'],
  ['compat/kruise/nodes', 'compat/liberty/importer', 'siblings-stay-apart'],
  ['compat/kruise/start', 'features/apps/start', 'siblings-stay-apart'],
  ['adapters/targets/argocd/target', 'adapters/writers/live', 'siblings-stay-apart'],
  ['adapters/targets/argocd/places', 'adapters/targets/custom/fields', 'siblings-stay-apart'],
  ['adapters/targets/custom/target', 'adapters/targets/missing'],
  ['features/heal/feature', 'features/heal/healer'],
];

test('the import check catches imports that point up or to a sibling, and no others', async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'landfall-layers-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const write = (name: string, text: string) => {
    mkdirSync(dirname(join(cwd, 'src', name)), { recursive: true });
    writeFileSync(join(cwd, 'src', `${name}.ts`), text);
  };
  for (const [from, to] of planted) {
    write(to, 'export const value: number = 1;');
    write(from, `export { value } from './${relative(dirname(from), to)}.ts';`);
  }
  const args = ['src', '--config', resolve('.dependency-cruiser.cjs'), '--output-type', 'json'];
  const { summary } = JSON.parse(await exec(resolve('node_modules/.bin/depcruise'), args, { cwd }));
  expect(summary.violations.map(({ from, rule }) => `${from} ${rule.name} ${rule.severity}`).sort()).toEqual(
    planted.flatMap(([from, , rule]) => (rule ? `src/${from}.ts ${rule} error` : [])).sort(),
  );
});
