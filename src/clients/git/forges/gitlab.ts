import { stringify } from 'node:querystring';
import * as z from 'zod';
import { allPages, type ForgeKind, type PullRequest } from './forge.ts';

const one = z
  .object({
    iid: z.number(),
    web_url: z.string(),
    state: z.string(),
    title: z.string(),
    description: z.string().nullish(),
    source_branch: z.string(),
    target_branch: z.string(),
    source_project_id: z.number().nullish(),
    target_project_id: z.number().nullish(),
    sha: z.string().nullish(),
    has_conflicts: z.boolean().nullish(),
    merge_commit_sha: z.string().nullish(),
    squash_commit_sha: z.string().nullish(),
  })
  .transform((request): PullRequest => {
    // A fast-forward has neither of the first two.
    const landed = request.merge_commit_sha ?? request.squash_commit_sha ?? request.sha;
    return {
      number: request.iid,
      url: request.web_url,
      // `locked` is the moment of the merge.
      state: request.state === 'merged' || request.state === 'closed' ? request.state : 'open',
      title: request.title,
      body: request.description ?? '',
      head: request.source_project_id === request.target_project_id ? request.source_branch : undefined,
      base: request.target_branch,
      headCommit: request.sha ?? undefined,
      conflicts: request.has_conflicts === true,
      mergeCommit: (request.state === 'merged' && landed) || undefined,
    };
  });

const projectSchema = z.object({ path_with_namespace: z.string() });

export const gitlab: ForgeKind = {
  apiPath: '/api/v4',
  tokenVariables: ['GITLAB_TOKEN'],
  presentName: async (call, project) =>
    (await call(projectSchema, `/projects/${encodeURIComponent(project)}`)).path_with_namespace,
  open(call, project) {
    const requests = `/projects/${encodeURIComponent(project)}/merge_requests`;
    const list = (fields: Record<string, string | number>): Promise<PullRequest[]> =>
      call(z.array(one), `${requests}?${stringify({ ...fields, per_page: 100 })}`);
    return {
      open: () => allPages((page) => list({ state: 'opened', page }), 100),
      ended: ({ head, base }) => list({ state: 'all', source_branch: head, target_branch: base }),
      get: (number) => call(one, `${requests}/${number}`),
      create: ({ head, base }, { title, body }) =>
        call(one, requests, 'POST', { source_branch: head, target_branch: base, title, description: body }),
      update: (number, { title, body }) => call(one, `${requests}/${number}`, 'PUT', { title, description: body }),
      async label(number, labels) {
        await call(one, `${requests}/${number}`, 'PUT', { add_labels: labels.join(',') });
      },
    };
  },
};
