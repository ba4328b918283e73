// Each fixture is an ImageRollout as the controller of the first release stored it on the sandbox, with its Deployment,
// its pods and its tags at that moment.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { KubeApi } from '../../src/clients/kube/api.ts';
import { directCluster } from '../../src/clients/kube/cluster.ts';
import { Catalog } from '../../src/clients/registry/catalog.ts';
import { createServices } from '../../src/clients/services.ts';
import { controlsOf } from '../../src/model/api/rollout.ts';
import { rolloutStatusSchema } from '../../src/model/api/rollout-status.ts';
import { assemblePorts } from '../../src/rollout/assemble.ts';
import { newOutcomes } from '../../src/rollout/outcome.ts';
import { step } from '../../src/rollout/step.ts';

const folder = new URL('../fixtures/first-release/', import.meta.url);
const samples = readdirSync(folder).map((file) => ({
  name: file.replace('.json', ''),
  ...JSON.parse(readFileSync(new URL(file, folder), 'utf8')),
}));

const labels = { 'kubernetes.io/os': 'linux', 'kubernetes.io/arch': 'amd64' };
const nodeInfo = { operatingSystem: 'linux', architecture: 'amd64' };
const conditions = [{ type: 'Ready', status: 'True' }];
const nodes = [{ metadata: { name: 'node1', labels }, spec: {}, status: { nodeInfo, conditions } }];

/** Answers for the tags and digests that were there, with the manifests of those that lack the nodes' platform. */
function registryOf({ tags, documents = {} }) {
  return {
    registries: [],
    async send({ repository, method, resource }) {
      const reference = String(resource).split('/').at(-1);
      const digest = tags[`${repository.repository.split('/').at(-1)}:${reference}`] ?? reference;
      const body = Buffer.from(documents[digest] ?? '');
      return {
        status: method === 'HEAD' || body.length > 0 ? 200 : 404,
        headers: { 'docker-content-digest': digest },
        body,
      };
    },
  };
}

/** One pass of today's core over the sample. Gives the status as it would be stored, and the images written. */
async function takeUp(sample, status = sample.rollout.status) {
  const { rollout, deployment, pods } = sample;
  const written = [];
  const objects = { pods, nodes, deployments: [deployment ?? []].flat(), serviceaccounts: [{ metadata: {} }] };
  const get = async ({ plural }) => objects[plural]?.[0];
  const list = async ({ plural }) => objects[plural] ?? [];
  const patch = async (_resource, _named, { spec }, { dryRun }) =>
    dryRun || written.push(spec.template.spec.containers[0].image);
  const listing = async (resource) => ({ items: await list(resource) });
  const api = Object.assign(new KubeApi({}), { get, patch, list: listing, json: async () => ({}) });
  const cluster = directCluster(api, { get, list });
  const services = createServices({ actor: 'controller' });
  services.catalog = new Catalog(registryOf(sample), services.signals);
  const { namespace, name, uid, generation, annotations } = rollout.metadata;
  const request = {
    ...{ namespace, generation, spec: rollout.spec, controls: controlsOf(annotations) },
    owner: { kind: 'ImageRollout', name, uid },
  };
  const prePull = { run: async () => stillPulling(sample), endPass: () => undefined };
  const environment = { cluster, services, prePull, save: async () => undefined };
  const ports = await assemblePorts({ ...request, spec: { ...rollout.spec, git: undefined } }, environment);
  const writer = rollout.spec.git ? lateWriter(sample, written) : ports.writer;
  const { state } = await step(request, status, { ...ports, writer, now: () => Date.parse(sample.at) });
  return { status: rolloutStatusSchema.parse(JSON.parse(JSON.stringify(state))), written };
}

function stillPulling({ rollout: { status } }) {
  return status.attempt.stage === 'pre-pull' ? { state: 'prePulling', problem: status } : undefined;
}

/** Git holds what the status says was committed, and nothing deploys it. */
function lateWriter({ name, rollout: { status } }, written) {
  const committed = name.endsWith('-made') ? status.attempt.changes[0].to : status.images[0].written?.image;
  const problem = { reason: 'NotSynced', cause: 'Nothing has applied it.', fix: 'Apply it.' };
  return {
    plan: async ([{ from, to }]) => ({
      edits: to === (committed ?? from) ? [] : [{ where: 'git.yaml', from, to }],
      warnings: [],
      apply: async () => written.push(to) && { immediate: false },
    }),
    follow: async () => ({ obstacle: { weight: 'slow', problem } }),
  };
}

test('there is a sample of each phase', () => {
  const phases = 'Blocked Failed NoPods Planned Progressing RolledBack Unconfirmed Verified Waiting';
  expect([...new Set(samples.map(({ rollout }) => rollout.status.phase))].sort().join(' ')).toBe(phases);
});

test.each(samples)('$name is taken up with no new write and no lost history', async (sample) => {
  const before = sample.rollout.status;
  const { attempt, history = [], images = [] } = before;
  const { status, written } = await takeUp(sample);
  expect(JSON.stringify(status)).not.toContain('InternalError');

  const isUnmade = attempt.writing && !sample.name.endsWith('-made');
  const owesRollback = attempt.failure && before.phase === 'Progressing';
  const due = isUnmade ? [attempt.changes[0].to] : owesRollback ? [images[0].lastVerified.image] : [];
  expect(written).toEqual(due);

  const outcomesIn = (records) =>
    records.map(({ id, startedAt, writtenAt, phase }) => [id, startedAt, writtenAt, phase]);
  expect(outcomesIn(status.history ?? [])).toEqual(expect.arrayContaining(outcomesIn(history)));
  const rejectedIn = (all = []) => all.flatMap(({ rejected = [] }) => rejected);
  const takenBack = owesRollback ? [attempt.images[0].digest] : attempt.rejects;
  expect(rejectedIn(status.images)).toEqual(takenBack ?? rejectedIn(images));
  if (!owesRollback) expect(status.attempt).toMatchObject({ id: attempt.id, startedAt: attempt.startedAt });
  if (before.phase === 'Progressing') return;
  expect([status.phase, status.reason, newOutcomes(before, status)]).toEqual([before.phase, before.reason, []]);
  expect((await takeUp(sample, status)).status).toEqual(status);
});
