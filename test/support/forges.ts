import { json } from 'node:stream/consumers';

/** How each API spells a pull request, as its documentation has it. */
const dialects = {
  github: {
    rootOf: (project) => `/api/v3/repos/${project}`,
    byId: '/api/v3/repositories/1',
    movedWrite: (location) => [307, { message: 'Moved Permanently' }, { location }],
    describe: (project) => ({ id: 1, full_name: project }),
    list: 'pulls',
    update: 'PATCH',
    read: ({ head, base, title, body, labels }) => ({ head, base, title, body, labels }),
    matches: (request, query, project) =>
      (query.get('state') === 'open') === (request.state === 'open') &&
      // A head with no owner is ignored.
      (!query.get('head')?.includes(':') || query.get('head') === `${project.split('/')[0]}:${request.head}`),
    show: ({ number, state, title, body, head, base, sha, merge, fork, conflicts }, origin) => ({
      mergeable: !conflicts,
      ...{ number, title, body, html_url: `${origin}/shop/deploy/pull/${number}` },
      state: state === 'open' ? 'open' : 'closed',
      merged_at: merge ? '2025-01-01T00:00:00Z' : null,
      // An open request has a trial merge.
      merge_commit_sha: merge ?? 'f'.repeat(40),
      head: { ref: head, label: `shop:${head}`, sha, repo: { id: fork ? 2 : 1 } },
      base: { ref: base, label: `shop:${base}`, repo: { id: 1 } },
    }),
  },
  gitlab: {
    rootOf: (project) => `/api/v4/projects/${encodeURIComponent(project)}`,
    byId: '/api/v4/projects/1',
    movedWrite: () => [405, { message: 'Non GET methods are not allowed for moved projects' }],
    describe: (project) => ({ id: 1, path_with_namespace: project }),
    list: 'merge_requests',
    update: 'PUT',
    read: ({ source_branch: head, target_branch: base, title, description: body, add_labels }) => ({
      ...{ head, base, title, body },
      labels: add_labels?.split(','),
    }),
    matches: (request, query) =>
      (query.get('state') !== 'opened' || request.state === 'open') &&
      [null, request.head].includes(query.get('source_branch')),
    show: ({ number, state, title, body, head, base, sha, merge, fork, conflicts }, origin) => ({
      has_conflicts: !!conflicts,
      ...{ iid: number, id: 9000 + number, title, description: body, sha },
      web_url: `${origin}/shop/deploy/-/merge_requests/${number}`,
      state: state === 'open' ? 'opened' : state,
      ...{ source_branch: head, target_branch: base, source_project_id: fork ? 2 : 1, target_project_id: 1 },
      ...{ merge_commit_sha: null, squash_commit_sha: merge ?? null },
    }),
  },
};

/** A stand-in for GitHub's or GitLab's API, beside a served `Origin`. It takes the password of that login as its token. */
export function serveForge(provider: keyof typeof dialects, origin, served) {
  const dialect = dialects[provider];
  const requests = [];
  const show = (request) => {
    if (request.state === 'open') request.sha = origin.tip(request.head);
    return dialect.show(request, served.origin);
  };
  const answer = async (incoming, { pathname, search, searchParams: query }) => {
    if (!pathname.startsWith(`/api/${dialect.byId.split('/')[2]}/`)) return [404];
    if (incoming.headers.authorization !== `Bearer ${served.login.split(':')[1]}`)
      return [401, { message: 'Bad credentials' }];
    const [former, present] = ['shop/deploy', forge.project].map(dialect.rootOf);
    const root = [present, dialect.byId, former].find((one) => `${pathname}/`.startsWith(`${one}/`));
    const rest = pathname.slice(root?.length ?? 0);
    if (root === former && former !== present) {
      const location = served.origin + dialect.byId + rest + search;
      return incoming.method === 'GET' ? [301, {}, { location }] : dialect.movedWrite(location);
    }
    if (rest === '') return [200, dialect.describe(forge.project)];
    const [, list, number, part] = rest.split('/');
    const given = incoming.method === 'GET' ? {} : dialect.read(await json(incoming));
    const fields = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
    const known = requests[number - 1];
    const route = `${incoming.method} ${list}${known ? '/N' : ''}${part ? `/${part}` : ''}`;
    if (route === `GET ${dialect.list}/N`) return [200, show(known)];
    if (route === `${dialect.update} ${dialect.list}/N` || route === 'POST issues/N/labels')
      return [200, show(Object.assign(known, fields))];
    if (route === `GET ${dialect.list}`) {
      const [page, size] = [query.get('page') ?? 1, query.get('per_page') ?? 20];
      const all = requests.filter((request) => dialect.matches(request, query, forge.project)).reverse();
      return [200, all.slice((page - 1) * size, page * size).map(show)];
    }
    if (route !== `POST ${dialect.list}`) return [404, { message: 'Not Found' }];
    const isDouble = requests.some(({ state, head, fork }) => state === 'open' && head === fields.head && !fork);
    if (isDouble || !origin.tip(fields.head)) return [422, { message: 'Validation Failed' }];
    return [201, show(forge.add(fields))];
  };
  served.intercept = async (incoming, response) => {
    if (!incoming.url.startsWith('/api/')) return false;
    const [status, body, headers] =
      forge.fault?.(incoming) ?? (await answer(incoming, new URL(incoming.url, served.origin)));
    return response.writeHead(status, headers).end(JSON.stringify(body));
  };
  const forge = {
    requests,
    /** Set it to rename the repository. */
    project: 'shop/deploy',
    /** While it gives `[status, body, headers]`, that is the answer. */
    fault: undefined,
    add: (fields) => requests[requests.push({ number: requests.length + 1, state: 'open', title: '', ...fields }) - 1],
    close: (request) => Object.assign(request, { state: 'closed', sha: origin.tip(request.head) }),
    /** Squashes the one file that the request changes, so that its commit never reaches the base. */
    merge(request, file: string) {
      const merge = origin.commit({ [file]: origin.read(file, request.head) }, { message: request.title });
      return Object.assign(forge.close(request), { state: 'merged', merge }).merge;
    },
  };
  return forge;
}
