import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { files } from '../../sandbox/cluster/layout.ts';
import { listenOnLoopback, until } from '../../sandbox/exec.ts';
import { pods } from '../../src/clients/kube/builtin.ts';
import { whole } from '../../src/clients/kube/resource.ts';

/** As a service mesh does, puts a container first in each pod. */
export function injectSidecar(site, sidecar) {
  return mutatePods(site, sidecar.image, () => ({ op: 'add', path: '/spec/containers/0', value: sidecar }));
}

/** As a policy that sends pulls to a mirror does, changes the image of each pod's first container. */
export function rewriteImages(site, rewrite: (image: string) => string) {
  const path = '/spec/containers/0/image';
  return mutatePods(site, site.image('app:1'), ({ spec }) => ({
    op: 'replace',
    path,
    value: rewrite(spec.containers[0].image),
  }));
}

/** The same policy, where it renames the image on the Deployment itself. It must change the trial image. */
export async function rewriteDeployments(site, trialImage: string, rewrite: (image: string) => string) {
  const rule = { apiGroups: ['apps'], operations: ['CREATE', 'UPDATE'], resources: ['deployments'] };
  await installWebhook(site, rule, ({ spec }) => ({
    op: 'replace',
    path: '/spec/template/spec/containers/0/image',
    value: rewrite(spec.template.spec.containers[0].image),
  }));
  const dryRun = ['create', 'deployment', 'trial', '--image', trialImage, '--dry-run=server', '-o', 'json'];
  await until('the webhook to take effect', async () => (await site.kubectl(...dryRun)).includes(rewrite(trialImage)));
}

/** A real admission webhook in the site's namespace, for objects that are not a Job's. */
async function installWebhook(site, rule, operationFor) {
  const { namespace, sandbox } = site;
  const [cert, key] = [files(sandbox.layout.folder).cert, files(sandbox.layout.folder).key].map((path) =>
    readFileSync(path),
  );
  // The API server does not repeat a call that meets a connection just as it is closed for being idle.
  const server = createServer({ cert, key, keepAliveTimeout: 0 }, async (incoming, outgoing) => {
    const { request, ...review } = await json(incoming);
    const patch = Buffer.from(JSON.stringify([operationFor(request.object)])).toString('base64');
    const response = { uid: request.uid, allowed: true, patchType: 'JSONPatch', patch };
    outgoing.setHeader('content-type', 'application/json').end(JSON.stringify({ ...review, response }));
  });
  const port = await listenOnLoopback(server);
  site.onClose(() => server.close().closeAllConnections());
  site.onClose(await sandbox.bridge(port));
  const webhook = {
    name: 'inject.example.com',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    timeoutSeconds: 30,
    clientConfig: { url: `https://127.0.0.1:${port}/`, caBundle: cert.toString('base64') },
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
    objectSelector: { matchExpressions: [{ key: 'job-name', operator: 'DoesNotExist' }] },
    rules: [{ apiVersions: ['v1'], ...rule }],
  };
  await site.create({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'MutatingWebhookConfiguration',
    metadata: { name: namespace },
    webhooks: [webhook],
  });
}

/** The operation must change a pod that has the trial image. */
async function mutatePods(site, trialImage: string, operationFor) {
  await installWebhook(site, { apiGroups: [''], operations: ['CREATE'], resources: ['pods'] }, operationFor);
  const trial = {
    metadata: { name: 'trial', namespace: site.namespace },
    spec: { containers: [{ name: 'trial', image: trialImage }] },
  };
  await until('the webhook to take effect', async () => {
    const { containers } = (await site.api.create(whole(pods), trial, { dryRun: true })).spec;
    return containers.length > 1 || containers[0].image !== trialImage;
  });
}
