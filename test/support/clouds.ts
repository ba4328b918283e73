import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { listenOnLoopback } from '../../sandbox/exec.ts';
import { selfSigned } from '../../src/features/receivers/self-signed.ts';

/** Stand-ins for the clouds' token services. */

/** Answers with what `reply` gives for a request's path, headers and form, or with 400. */
export const service = (reply) => async (request, response) => {
  const form = Object.fromEntries(new URLSearchParams(await text(request)));
  const body = reply({ url: request.url, headers: request.headers, form });
  response.writeHead(body ? 200 : 400, { 'content-type': typeof body === 'string' ? 'text/xml' : 'application/json' });
  response.end(typeof body === 'string' ? body : JSON.stringify(body || { error: 'invalid_grant' }));
};

/** Entra, for the tenant `tenant`. `tokenFor` judges a form, and `env` sends Azure's SDK there. */
export async function serveEntra(write, tokenFor) {
  const identity = selfSigned();
  const server = createServer(
    identity,
    service(({ url, form }) => {
      const base = `${authority}/tenant`;
      if (url.includes('openid-configuration'))
        return {
          issuer: `${base}/v2.0`,
          token_endpoint: `${base}/token`,
          authorization_endpoint: base,
          jwks_uri: base,
        };
      const token = tokenFor(form);
      return token && { access_token: token, token_type: 'Bearer', expires_in: 3600 };
    }),
  );
  const authority = `https://localhost:${await listenOnLoopback(server)}`;
  return {
    env: { AZURE_AUTHORITY_HOST: authority, NODE_EXTRA_CA_CERTS: write('ca.pem', identity.cert) },
    [Symbol.dispose]: () => void server.close().closeAllConnections(),
  };
}

/** Google credentials that trade the token in `file` at that URL. */
export const googleFederation = (url: string, file: string) => ({
  type: 'external_account',
  audience: '//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/pool/providers/cluster',
  subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
  token_url: url,
  credential_source: { file },
});
