import { createPrivateKey } from 'node:crypto';
import * as z from 'zod';
import { minute, second } from '../../base/duration.ts';
import { invalidArgument } from '../../base/problem.ts';
import { type ExpiringLogin, expiringLogin } from '../http/expiring-login.ts';
import type { ForgeHttp } from './forge-http.ts';
import type { GitHubApp } from './types.ts';
import { type GitUrl, webOrigin } from './url.ts';

const installationSchema = z.object({ id: z.number() });
const tokenSchema = z.object({ token: z.string(), expires_at: z.string() });
const fix = "Check the App's id, installation and private key, and that it is installed on the repository.";

export function githubApiOf(url: GitUrl): string {
  const origin = webOrigin(url);
  const isHosted = /^https:\/\/(github\.com|[\w-]+\.ghe\.com)$/i.test(origin);
  return isHosted ? origin.replace('//', '//api.') : `${origin}/api/v3`;
}

/** Dated a minute back, as GitHub refuses one from its future, and good for less than its limit of ten minutes. */
async function appJwt({ id, privateKey }: GitHubApp, now: number): Promise<string> {
  const { SignJWT } = await import('jose/jwt/sign');
  const issued = Math.floor(now / second) - 60;
  const token = new SignJWT({ iat: issued, exp: issued + 540, iss: id });
  try {
    return await token.setProtectedHeader({ alg: 'RS256', typ: 'JWT' }).sign(createPrivateKey(privateKey));
  } catch {
    const cause = `The private key of GitHub App ${id} is not an RSA key in PEM form.`;
    throw invalidArgument(cause, 'Put the .pem file that GitHub gave in githubAppPrivateKey.');
  }
}

/** An installation's token, shared until shortly before it ends. */
export function appLogin(app: GitHubApp, url: GitUrl, web: ForgeHttp): ExpiringLogin<{ token: string }> {
  return expiringLogin(async () => {
    const api = app.apiUrl?.replace(/(?<!\/)\/+$/, '') ?? githubApiOf(url);
    const authorization = `Bearer ${await appJwt(app, Date.now())}`;
    const lookup = { url: `${api}/repos/${url.project}/installation`, authorization, followsRedirects: true };
    const installation = app.installationId ?? (await web.json(lookup, installationSchema, fix)).id;
    const path = `/app/installations/${encodeURIComponent(installation)}/access_tokens`;
    const issued = await web.json({ url: api + path, method: 'POST', authorization }, tokenSchema, fix);
    return { token: issued.token, expiresAt: Date.parse(issued.expires_at) - 5 * minute };
  });
}
