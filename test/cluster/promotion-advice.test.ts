import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { realTest } from '../support/cluster.ts';
import { cosignKey } from '../support/cosign.ts';
import { deployment, imageRollout } from '../support/manifests.ts';
import { pasted, startInShell } from '../support/paste.ts';
import { because } from '../support/rollouts.ts';

/** The shell lines of "Across clusters", with both stages in the site's namespace. */
function recipeFor({ namespace }) {
  const page = readFileSync(new URL('../../docs/rollouts/promotion.md', import.meta.url), 'utf8');
  const [section] = page.slice(page.indexOf('## Across clusters')).split('\n## ');
  const lines = [...section.matchAll(/```sh\n(.*?)```/gs)].map(([, block]) => block).join('');
  return lines.replace(/-n (staging|prod)/g, `-n ${namespace}`).replace('staging:promotion', `${namespace}:promotion`);
}

realTest("the docs' kubeconfig reads an upstream, and the fixes bring its signatures to a mirror", async ({ site }) => {
  const [origin, mirror] = [site.image('api'), site.image('mirror')];
  const [{ digest, pinned }, key, recipe] = await Promise.all([
    site.push(`${origin}:1`, 'one'),
    cosignKey(site, 'own'),
    startInShell(site, `set -e\n${recipeFor(site)}`).done,
  ]);
  expect(recipe).toMatchObject({ code: 0 });
  for (const form of ['v2', 'v3']) await key.sign(`${origin}@${digest}`, form);
  const secret = (name, stringData) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData });
  const from = (name) => [{ name: 'staging', kubeconfigSecretRef: { name } }];
  const good = parse(readFileSync(join(site.folder, 'staging.yaml'), 'utf8'));
  const withUser = (user) => ({ kubeconfig: stringify({ ...good, users: [{ name: 'promotion', user }] }) });
  const clusters = [{ name: 'staging', cluster: { server: good.clusters[0].cluster.server } }];
  const faults = [
    ['no-ca', { kubeconfig: stringify({ ...good, clusters }) }, 'certificate-authority-data'],
    ['wrong-token', withUser({ token: 'wrong' }), 'Put a token'],
    ['no-token', withUser({}), 'Put a token'],
    ['wrong-key', { config: stringify(good) }, 'kubeconfigSecretRef.key'],
  ];
  await site.create(
    secret('keys', { 'own.pub': key.pem }),
    deployment('staging', pinned),
    deployment('prod', `${mirror}:0`, { replicas: 0 }),
    imageRollout('staging', `${origin}:1`, { promoteTo: [site.namespace] }),
    imageRollout('prod', mirror, {
      from: from('staging'),
      gates: { signature: { keys: [{ secretRef: { name: 'keys' } }] } },
    }),
    ...faults.flatMap(([name, data]) => [
      secret(name, data),
      deployment(name, `${mirror}:0`, { replicas: 0 }),
      imageRollout(name, mirror, { from: from(name) }),
    ]),
  );
  await site.controller();
  for (const [name, , advice] of faults) {
    const { fix } = await site.statusOf(name, (status) => status.fix);
    expect(fix).toContain(advice);
    expect(fix).toContain(`Secret ${site.namespace}/${name}`);
  }

  await pasted(site, (await site.statusOf('prod', because('DigestNotFound'))).fix, 'crane');
  const { fix } = await site.statusOf('prod', because('SignatureInvalid'));
  expect(fix).toContain(`Set gates.signature.repository to ${origin},`);
  expect(fix).not.toContain('cosign sign');
  // Cosign 3's alone must do, so it is copied first.
  const [ofCosign3, ofCosign2] = fix.split(' && ');
  expect(ofCosign3).toContain(`crane copy ${origin}@sha256:`);
  await pasted(site, ofCosign3, 'crane');
  await site.statusOf('prod', 'NoPods');
  expect(await site.imageOf('prod')).toBe(`${mirror}:1@${digest}`);
  expect(await pasted(site, ofCosign2, 'crane')).toContain('.sig');
});
