import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cosignIn } from './cosign.ts';
import { identityToken, serveAuthority, sigstoreAuthority } from './sigstore.ts';

/**
 * What the real cosign can sign with no key, against an authority of the test's own. Each service is named, so none of
 * its public defaults applies. `v3` goes by a signing config, as cosign 3 does by default, and logs to
 * the version of Rekor that `rekor` names.
 */
export async function cosignKeyless(site, name: string, { rekor = 1, ...services } = {}) {
  const cosign = cosignIn(site);
  const authority = await sigstoreAuthority(services);
  const { url, close } = await serveAuthority(authority);
  site.onClose(close);
  const { root } = authority;
  const [hasLog, hasTimestamps] = [root.tlogs.length > 0, root.timestampAuthorities.length > 0];
  const service = (url: string, majorApiVersion = 1) => [
    { url, majorApiVersion, validFor: { start: '2020-01-01T00:00:00Z' } },
  ];
  const signingConfig = {
    mediaType: 'application/vnd.dev.sigstore.signingconfig.v0.2+json',
    caUrls: service(url),
    oidcUrls: service(url),
    ...(hasLog && { rekorTlogUrls: service(url, rekor), rekorTlogConfig: { selector: 'ANY' } }),
    ...(hasTimestamps && { tsaUrls: service(`${url}/api/v1/timestamp`), tsaConfig: { selector: 'ANY' } }),
  };
  const [rootFile, configFile] = ['root', 'config'].map((part) => join(site.folder, `${name}-${part}.json`));
  writeFileSync(rootFile, JSON.stringify(root, null, 2));
  writeFileSync(configFile, JSON.stringify(signingConfig));
  const byForm = {
    v3: [`--signing-config=${configFile}`],
    v2: [
      ...['--use-signing-config=false', '--new-bundle-format=false', `--tlog-upload=${hasLog}`],
      ...[`--fulcio-url=${url}`, `--rekor-url=${url}`, `--oidc-issuer=${url}`],
      ...(hasTimestamps ? [`--timestamp-server-url=${url}/api/v1/timestamp`] : []),
      ...(root.ctlogs.length > 0 ? [] : ['--insecure-skip-verify']),
    ],
  };
  const flags = (form: 'v2' | 'v3', claims) => [
    ...['--yes', '--oidc-disable-ambient-providers', `--trusted-root=${rootFile}`],
    ...[`--identity-token=${identityToken(claims)}`, ...byForm[form]],
  ];
  return {
    root,
    rootFile,
    flags,
    sign: (image: string, form, claims, env = {}) => cosign(['sign', ...flags(form, claims), image], env),
    attest(image: string, form, claims, type: string, predicate) {
      const file = join(site.folder, `${randomUUID()}.json`);
      writeFileSync(file, JSON.stringify(predicate));
      return cosign(['attest', ...flags(form, claims), '--type', type, '--predicate', file, image]);
    },
  };
}
