import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import manifest from '../../package.json' with { type: 'json' };
import { exec } from '../../sandbox/exec.ts';
import { ensureTools, toolPath } from '../../sandbox/tools/install.ts';
import { features, ownKinds } from '../../src/controller/features.ts';
import { crdOf } from '../../src/model/api/crd.ts';
import { group } from '../../src/model/api/fields.ts';
import { agentPolicy } from './agent-rights.ts';
import { grafanaDashboard } from './grafana.ts';
import { chartRights } from './rights.ts';
import { jsonFile, yamlFile } from './text.ts';
import { valuesFile, valuesJsonSchema } from './values.ts';

const kindDefinitions = await ownKinds();
const { name, version, description } = manifest;
const list = (items: unknown[]): object => ({ apiVersion: 'v1', kind: 'List', items });

/** By path: all of the chart but its templates and alerts. */
export async function chartFiles(): Promise<Record<string, string>> {
  const chart = { apiVersion: 'v2', name, description, version, appVersion: version, kubeVersion: '>=1.27.0-0' };
  const crds = new Map<string, unknown[]>([['landfall', kindDefinitions.map(crdOf)]]);
  for (const feature of features)
    if (feature.switch && feature.foreignCrds) crds.set(feature.switch.name, await feature.foreignCrds());
  const policy = agentPolicy({ name: 'POLICY_NAME', namespace: 'AGENT_NAMESPACE', serviceAccount: 'AGENT_ACCOUNT' });
  return {
    'chart/Chart.yaml': yamlFile(chart),
    'chart/values.yaml': valuesFile(),
    'chart/values.schema.json': jsonFile(valuesJsonSchema()),
    'chart/files/rights.yaml': yamlFile(chartRights()),
    'chart/files/agent-policy.yaml': yamlFile(...policy),
    'chart/files/grafana-dashboard.json': jsonFile(grafanaDashboard()),
    ...Object.fromEntries([...crds].map(([tool, items]) => [`chart/files/crds/${tool}.yaml`, yamlFile(list(items))])),
  };
}

async function plainManifests(): Promise<unknown[]> {
  await ensureTools(['helm'], console.error);
  const values = `image.repository=${name},crds.install=false`;
  const args = ['template', name, 'chart', '--namespace', name, '--kube-version', '1.34.0', '--set', values];
  // Parsed and written again, so that the result does not depend on Helm's version.
  const objects = parseAllDocuments(await exec(toolPath('helm'), args)).flatMap((document) => document.toJS() ?? []);
  return [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name } }, ...objects];
}

function argoCdHealth(): object {
  const script = readFileSync('deploy/argocd/health.lua', 'utf8');
  const kinds = kindDefinitions.filter(({ namespaced, status }) => namespaced && status);
  return {
    data: Object.fromEntries(kinds.map(({ kind }) => [`resource.customizations.health.${group}_${kind}`, script])),
  };
}

/** Made from the chart as it is on disk. */
export async function deployFiles(): Promise<Record<string, string>> {
  return {
    'deploy/crds.yaml': yamlFile(...kindDefinitions.map(crdOf)),
    'deploy/landfall.yaml': yamlFile(...(await plainManifests())),
    'deploy/argocd/health-patch.yaml': yamlFile(argoCdHealth()),
  };
}
