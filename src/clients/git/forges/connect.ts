import { invalidArgument, Refusal } from '../../../base/problem.ts';
import { listed } from '../../../base/text.ts';
import type { ForgeName, PullRequestSpec } from '../../../model/api/git.ts';
import { jsonIn } from '../forge-http.ts';
import { githubApiOf } from '../github-app.ts';
import type { GitRepository } from '../repository.ts';
import { type GitUrl, isHttp, webOrigin } from '../url.ts';
import type { ForgeCall, ForgeConnection, ForgeKind } from './forge.ts';
import { gitea } from './gitea.ts';
import { github } from './github.ts';
import { gitlab } from './gitlab.ts';
import { followingRenames } from './renames.ts';

const forgeKinds: Record<ForgeName, ForgeKind> = { github, gitlab, gitea };

export interface ForgeSite {
  api: string;
  project: string;
}

/** A server may live under a path. GitHub and Gitea have two parts to a project; on GitLab only `apiUrl` can tell. */
export function siteOf(url: GitUrl, provider: ForgeName, apiUrl?: string): ForgeSite {
  const parts = url.project.split('/');
  const api = apiUrl?.replace(/(?<!\/)\/+$/, '');
  if (provider === 'gitlab') {
    const prefix = api && /^https?:\/\/[^/]+\/(.+\/)api\/v4$/.exec(api)?.[1];
    const project =
      prefix && isHttp(url) && url.project.startsWith(prefix) ? url.project.slice(prefix.length) : url.project;
    return { api: api ?? webOrigin(url) + gitlab.apiPath, project };
  }
  const root = [webOrigin(url), ...(isHttp(url) ? parts.slice(0, -2) : [])].join('/');
  const usual = provider === 'github' ? githubApiOf(url) : root + gitea.apiPath;
  return { api: api ?? usual, project: parts.slice(-2).join('/') };
}

export function providerByName({ host = '' }: GitUrl, apiUrl = ''): ForgeName | undefined {
  const byApi = (Object.keys(forgeKinds) as ForgeName[]).find((name) =>
    apiUrl.replace(/(?<!\/)\/+$/, '').endsWith(forgeKinds[name].apiPath),
  );
  if (byApi) return byApi;
  if (/(^|\.)github\.|\.ghe\.com$/i.test(host)) return 'github';
  if (/(^|\.)gitlab\./i.test(host)) return 'gitlab';
  return /(^|\.)(gitea|forgejo|codeberg)[.-]/i.test(host) ? 'gitea' : undefined;
}

/** Asks with no login: each answers its own version's path in JSON, if only to refuse. */
async function providerByAsking({ url, access }: GitRepository): Promise<ForgeName> {
  const pages = { gitea: '/version', gitlab: '/version', github: '/meta' };
  for (const [name, page] of Object.entries(pages) as [ForgeName, string][]) {
    const { status, body } = await access.web.send({ url: siteOf(url, name).api + page });
    if ([200, 401, 403].includes(status) && jsonIn({ body }) !== undefined) return name;
  }
  const cause = `${webOrigin(url)} does not answer like GitHub, GitLab or Gitea.`;
  throw invalidArgument(cause, 'Set git.pullRequest.provider and apiUrl, or pass --git-provider and --git-api-url.');
}

async function personsToken({ clone, url }: GitRepository, provider: ForgeName, api: URL): Promise<string | undefined> {
  const { env } = process;
  // These are commonly set for github.com or gitlab.com, and must not go to any server that answers like one.
  const isTheirHost =
    provider === 'gitea' ||
    ['api.github.com', 'gitlab.com'].includes(api.host) ||
    [env.GH_HOST, env.GITHUB_SERVER_URL, env.GITLAB_HOST, env.CI_SERVER_URL].some(
      (named) => named?.replace(/^https?:\/\/|\/$/g, '') === api.host,
    );
  const names = ['LANDFALL_GIT_TOKEN', ...(isTheirHost ? forgeKinds[provider].tokenVariables : [])];
  const set = names.map((name) => env[name]?.trim()).find(Boolean);
  if (set) return set;
  const input = `url=${isHttp(url) ? url.text : `${webOrigin(url)}/${url.project}`}\n\n`;
  const { stdout } = await clone.attempt(['credential', 'fill'], { input, env: { GIT_TERMINAL_PROMPT: '0' } });
  const field = (name: string): string | undefined => new RegExp(`^${name}=(.*)$`, 'm').exec(stdout)?.[1];
  const password = field('password');
  return password && (provider === 'gitea' ? `${field('username')}:${password}` : password);
}

/** Gitea takes a password as well as a token, but only as a Basic login. */
function authorizationFor(secret: string, provider: ForgeName): string {
  return provider === 'gitea' && secret.includes(':')
    ? `Basic ${Buffer.from(secret).toString('base64')}`
    : `Bearer ${secret}`;
}

export async function connectForge(repository: GitRepository, spec: PullRequestSpec): Promise<ForgeConnection> {
  const { url, access, user, remote } = repository;
  if (!url.host || !url.project.includes('/'))
    throw invalidArgument(
      `${url.shown} is not a repository on a forge, so it has no pull requests.`,
      'Use its HTTPS or SSH URL.',
    );
  const provider = spec.provider ?? providerByName(url, spec.apiUrl) ?? (await providerByAsking(repository));
  const { username = 'x-access-token', password, token, bearerToken, githubApp } = access.credentials;
  const { api, project } = siteOf(url, provider, spec.apiUrl ?? githubApp?.apiUrl);
  if (!URL.canParse(api))
    throw invalidArgument('The apiUrl is not a URL.', 'Write it like https://git.example.com/api/v1.');
  // A URL may hold a token in place of the user's name.
  const login = password === '' ? username : password && (provider === 'gitea' ? `${username}:${password}` : password);
  const given = token ?? (githubApp ? undefined : (bearerToken ?? login));
  const own =
    given || githubApp || user.actor !== 'person' ? undefined : await personsToken(repository, provider, new URL(api));
  const fix =
    remote.credentialsFrom || user.actor !== 'person'
      ? `Put a token that may read and write pull requests under the key token of ${remote.credentialsFrom ?? 'the Secret that git.secretRef names'}.`
      : 'Set LANDFALL_GIT_TOKEN to a token that may read and write pull requests.';
  if (!given && !own && !githubApp) {
    const tried = listed(['LANDFALL_GIT_TOKEN', ...forgeKinds[provider].tokenVariables, "git's credential helpers"]);
    const where = user.actor === 'person' ? ` Landfall looked in ${tried}.` : '';
    const cause = `There is no token for ${api}, which a pull request needs.${where}`;
    throw new Refusal({ reason: 'GitDenied', cause, fix });
  }
  const caller =
    (followsRedirects: boolean): ForgeCall =>
    async (schema, path, method, body) => {
      const secret = access.noteSecret(given ?? own ?? (await access.appToken()) ?? '');
      const authorization = authorizationFor(secret, provider);
      access.noteSecret(authorization.split(' ')[1]);
      return access.web.json({ url: api + path, method, body, authorization, followsRedirects }, schema, fix);
    };
  const { open, presentName, writeGapMs = 0 } = forgeKinds[provider];
  return {
    forge: followingRenames(
      project,
      (name) => open(caller(false), name),
      () => presentName(caller(true), project),
    ),
    turn: () => access.web.allowanceAt(new URL(api)).turn(writeGapMs),
  };
}
