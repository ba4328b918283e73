import { generateKeyPairSync } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { test, until } from '../support/cluster.ts';
import { cosignKey } from '../support/cosign.ts';
import { cosignKeyless } from '../support/cosign-keyless.ts';
import { renderChart } from '../support/helm.ts';
import { deployment, imageRollout, pullSecret } from '../support/manifests.ts';
import { slsa1, slsa02, workflow } from '../support/sigstore.ts';

const keySecret = (name, stringData) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData });

async function copySignature(site, name, from, to) {
  const url = ({ digest }) =>
    `http://127.0.0.1:${site.sandbox.layout.ports.open}/v2/${site.namespace}/${name}/manifests/${digest.replace(':', '-')}.sig`;
  const type = 'application/vnd.oci.image.manifest.v1+json';
  const body = await (await fetch(url(from), { headers: { accept: type } })).text();
  expect((await fetch(url(to), { method: 'PUT', headers: { 'content-type': type }, body })).status).toBe(201);
}

test('only what the real cosign signed with a listed key is written, in both forms', async ({ site }) => {
  const p384 = generateKeyPairSync('ec', { namedCurve: 'P-384' }).privateKey.export({ type: 'pkcs8', format: 'pem' });
  const [ours, theirs] = await Promise.all([cosignKey(site, 'ours'), cosignKey(site, 'theirs', p384)]);
  await site.create(
    keySecret('ours', { 'cosign.pub': ours.pem }),
    keySecret('theirs', { release: theirs.pem }),
    pullSecret('login', site.sandbox.registries.bearer),
  );
  const keys = [{ secretRef: { name: 'ours' } }];
  const rotated = [{ secretRef: { name: 'gone' } }, { secretRef: { name: 'theirs', key: 'release' } }];
  const elsewhere = site.image('signatures');
  const rows = [
    { name: 'v2', sign: ({ pinned }) => ours.sign(pinned, 'v2') },
    { name: 'v3', registry: 'bearer', sign: ({ pinned }) => ours.sign(pinned, 'v3') },
    { name: 'rotated', signature: { keys: rotated }, sign: ({ pinned }) => theirs.sign(pinned, 'v3') },
    {
      name: 'elsewhere',
      signature: { keys, repository: elsewhere },
      sign: ({ pinned }) => ours.sign(pinned, 'v2', { COSIGN_REPOSITORY: elsewhere }),
    },
    { name: 'late', refused: 'has no cosign signature' },
    { name: 'foreign', sign: ({ pinned }) => theirs.sign(pinned, 'v3'), refused: 'by no key in Secret ours' },
    { name: 'attested', sign: ({ pinned }) => ours.attest(pinned), refused: 'has no cosign signature' },
    { name: 'keyless', signature: { keys: [{ secretRef: { name: 'theirs' } }] }, refused: 'holds no public key' },
    {
      name: 'copied',
      async sign(pushed) {
        const signed = await site.push(site.image('copied:signed'), 'signed');
        await ours.sign(signed.pinned, 'v2');
        await copySignature(site, 'copied', signed, pushed);
      },
      refused: 'made for another digest',
    },
  ];
  const pushed = {};
  for (const { name, registry, sign, signature = { keys } } of rows) {
    pushed[name] = await site.push(site.image(`${name}:dev`, registry), name);
    await sign?.(pushed[name]);
    await site.create(
      deployment(name, site.image(`${name}:old`, registry), {
        replicas: 0,
        pod: { imagePullSecrets: [{ name: 'login' }] },
      }),
      imageRollout(name, site.image(`${name}:dev`, registry), { gates: { signature } }),
    );
  }
  await site.controller();
  for (const { name, refused } of rows) {
    const status = await site.statusOf(name, ({ phase }) => phase === 'NoPods' || phase === 'Blocked');
    const expected = refused
      ? { reason: 'SignatureInvalid', cause: expect.stringContaining(refused) }
      : { phase: 'NoPods' };
    expect(status, name).toMatchObject(expected);
    expect(await site.imageOf(name)).toBe(refused ? site.image(`${name}:old`) : pushed[name].pinned);
  }

  // A pipeline pushes first and signs afterwards.
  await ours.sign(pushed.late.pinned, 'v3');
  await until('the late signature to count', async () => (await site.imageOf('late')) === pushed.late.pinned);
});

test('only what the real cosign signed or attested as a listed identity is written, in both forms', async ({
  site,
}) => {
  const [open, closed, tiled, later, key] = await Promise.all([
    // As the public Sigstore, as GitHub's own, with Rekor v2, and one that the administrator has not heard of.
    cosignKeyless(site, 'open', { timestamps: false }),
    cosignKeyless(site, 'closed', { log: false, certificateLog: false }),
    cosignKeyless(site, 'tiled', { rekor: 2 }),
    cosignKeyless(site, 'later'),
    cosignKey(site, 'key'),
  ]);
  const ours = workflow();
  const [fork, impostor] = [workflow('mallory/shop'), { ...ours, iss: 'https://issuer.example.com' }];
  const identities = [{ issuer: ours.iss, subject: ours.sub }];
  const byPattern = [{ issuer: ours.iss, subjectPattern: 'https://github\\.com/acme/.+@refs/heads/main' }];
  const keys = [{ secretRef: { name: 'keys' } }];
  const provenance = { repository: 'https://github.com/acme/shop', ref: 'refs/heads/main' };
  const signed =
    (cosign, form, claims = ours) =>
    ({ pinned }) =>
      cosign.sign(pinned, form, claims);
  const attested =
    (cosign, form, claims = ours, type = 'slsaprovenance1', predicate = slsa1()) =>
    ({ pinned }) =>
      cosign.attest(pinned, form, claims, type, predicate);
  const rows = [
    { name: 'logged-v2', sign: signed(open, 'v2') },
    { name: 'logged-v3', sign: signed(open, 'v3'), gates: { signature: { identities: byPattern } } },
    { name: 'rekor-v2', sign: signed(tiled, 'v3') },
    { name: 'stamped-v2', sign: signed(closed, 'v2') },
    { name: 'stamped-v3', sign: signed(closed, 'v3'), gates: { signature: { keys, identities } } },
    { name: 'keyed', sign: ({ pinned }) => key.sign(pinned, 'v3'), gates: { signature: { keys, identities } } },
    { name: 'identity', sign: signed(open, 'v3', fork), refused: ['SignatureInvalid', `One by "${fork.sub}"`] },
    { name: 'claimed', sign: signed(later, 'v3', fork), refused: ['SignatureInvalid', 'One that claims to be by'] },
    { name: 'issuer', sign: signed(open, 'v2', impostor), refused: ['SignatureInvalid', `issuer "${impostor.iss}"`] },
    {
      name: 'digest',
      async sign(pushed) {
        const other = await site.push(site.image('digest:signed'), 'signed');
        await open.sign(other.pinned, 'v2', ours);
        await copySignature(site, 'digest', other, pushed);
      },
      refused: ['SignatureInvalid', 'made for another digest'],
    },
    { name: 'attested', sign: attested(open, 'v3'), refused: ['SignatureInvalid', 'has no cosign signature'] },
    { name: 'later', sign: signed(later, 'v3'), refused: ['SignatureUnverifiable', 'no trusted root has'] },
    { name: 'built-v3', sign: attested(closed, 'v3'), gates: { provenance } },
    { name: 'built-logged-v2', sign: attested(open, 'v2', ours, 'slsaprovenance02', slsa02()), gates: { provenance } },
    {
      name: 'forked',
      sign: attested(open, 'v3', fork),
      gates: { provenance },
      refused: ['ProvenanceInvalid', 'a build from "https://github.com/mallory/shop"'],
    },
    {
      name: 'pattern',
      gates: { signature: { identities: [...identities, { issuer: ours.iss, subjectPattern: '(' }] } },
      refused: ['InvalidArgument', 'gates.signature.identities[1].subjectPattern'],
    },
  ];
  await site.create(keySecret('keys', { 'cosign.pub': key.pem }));
  const pushed = {};
  for (const { name, sign, gates = { signature: { identities } } } of rows) {
    pushed[name] = await site.push(site.image(`${name}:dev`), name);
    await sign?.(pushed[name]);
    await site.create(
      deployment(name, site.image(`${name}:old`), { replicas: 0 }),
      imageRollout(name, site.image(`${name}:dev`), { gates }),
    );
  }
  const create = (signature) => site.create(imageRollout('bad', site.image('bad:1'), { gates: { signature } }));
  await expect(create({})).rejects.toThrow(/gates\.signature.*keys or identities/);
  await expect(create({ identities: [{ ...identities[0], ...byPattern[0] }] })).rejects.toThrow('identities[0]');

  const [config, rootsFile] = ['landfall.yaml', 'roots.jsonl'].map((name) => join(site.folder, name));
  const trustedRoots = [{ content: readFileSync(open.rootFile, 'utf8') }, { file: rootsFile }];
  const chart = await renderChart({ config: { trustedRoots } });
  writeFileSync(config, chart.find(({ data }) => data?.['config.yaml']).data['config.yaml']);
  writeFileSync(rootsFile, `${JSON.stringify(closed.root)}\n${JSON.stringify(tiled.root)}\n`);
  await site.controller({ args: ['--config', config] });
  for (const { name, refused } of rows) {
    const status = await site.statusOf(name, ({ phase }) => phase === 'NoPods' || phase === 'Blocked');
    const expected = refused ? { reason: refused[0], cause: expect.stringContaining(refused[1]) } : { phase: 'NoPods' };
    expect(status, `${name}: ${status.cause}`).toMatchObject(expected);
    // Only there would it help to list the signer.
    if (refused) expect(status.fix.includes('add it to'), name).toBe(['identity', 'issuer'].includes(name));
    expect(await site.imageOf(name)).toBe(refused ? site.image(`${name}:old`) : pushed[name].pinned);
  }

  writeFileSync(rootsFile, `${JSON.stringify(later.root)}\n`, { flag: 'a' });
  await until('the new root to count', async () => (await site.imageOf('later')) === pushed.later.pinned);
});
