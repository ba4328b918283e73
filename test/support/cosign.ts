import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { exec } from '../../sandbox/exec.ts';
import { toolPath } from '../../sandbox/tools/install.ts';

const offline = ['--yes', '--use-signing-config=false', '--tlog-upload=false'];

/** A proxy that nobody serves keeps cosign from every host but loopback. */
export const sealed = { HTTPS_PROXY: 'http://127.0.0.1:1', HTTP_PROXY: 'http://127.0.0.1:1' };

export const cosignIn =
  (site) =>
  (args: string[], env = {}) =>
    exec(toolPath('cosign'), args, {
      cwd: site.folder,
      env: { ...site.sandbox.env, ...sealed, HOME: site.folder, COSIGN_PASSWORD: '', ...env },
    });

/** A key pair of the real cosign's, made or imported from `privatePem`, and what it can sign with no network. */
export async function cosignKey(site, name: string, privatePem?: string) {
  const cosign = cosignIn(site);
  if (privatePem) writeFileSync(join(site.folder, `${name}.pem`), privatePem);
  const make = privatePem ? ['import-key-pair', '--key', `${name}.pem`] : ['generate-key-pair'];
  await cosign([...make, '--output-key-prefix', name]);
  const key = ['--key', `${name}.key`, ...offline];
  return {
    pem: readFileSync(join(site.folder, `${name}.pub`), 'utf8'),
    sign: (image: string, form: 'v2' | 'v3', env = {}) =>
      cosign(['sign', ...key, `--new-bundle-format=${form === 'v3'}`, image], env),
    attest(image: string) {
      writeFileSync(join(site.folder, 'scan.json'), '{"findings":12}');
      return cosign(['attest', ...key, '--type', 'https://example.com/scan/v1', '--predicate', 'scan.json', image]);
    },
  };
}
