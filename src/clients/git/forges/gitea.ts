import { stringify } from 'node:querystring';
import * as z from 'zod';
import { SharedRead } from '../../../base/shared-read.ts';
import { allPages, type ForgeKind, type PullRequest } from './forge.ts';
import { github, pullRequestOf, pullSchema } from './github.ts';

// Once its branch has been deleted, a request's ref is refs/pull/N/head, and only its label keeps the name.
const one = pullSchema.transform((pull) =>
  pullRequestOf({ ...pull, head: { ...pull.head, ref: pull.head.label || pull.head.ref } }),
);

const endedPages = 10;

/** Also Forgejo. Its API is GitHub's, but for lists, which cannot be narrowed to a branch. */
export const gitea: ForgeKind = {
  apiPath: '/api/v1',
  tokenVariables: ['GITEA_TOKEN', 'FORGEJO_TOKEN'],
  presentName: github.presentName,
  open(call, project) {
    const pulls = `/repos/${project}/pulls`;
    // The administrator sets the largest page, so only an empty one is known to be the last.
    const list = (fields: Record<string, string>, mostPages?: number): Promise<PullRequest[]> =>
      allPages((page) => call(z.array(one), `${pulls}?${stringify({ ...fields, limit: 50, page })}`), 1, mostPages);
    const ended = new SharedRead(() => list({ state: 'closed', sort: 'recentupdate' }, endedPages));
    return {
      ...github.open(call, project),
      open: () => list({ state: 'open' }),
      ended: () => ended.get(0),
      get: (number) => call(one, `${pulls}/${number}`),
    };
  },
};
