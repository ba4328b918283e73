import { stringify } from 'node:querystring';
import * as z from 'zod';
import { second } from '../../../base/duration.ts';
import { allPages, type ForgeKind, type PullRequest } from './forge.ts';

const side = z.object({
  ref: z.string(),
  label: z.string().nullish(),
  sha: z.string().nullish(),
  repo: z.object({ id: z.number() }).nullish(),
});

/** Gitea answers in the same shape. */
export const pullSchema = z.object({
  number: z.number(),
  html_url: z.string(),
  state: z.string(),
  title: z.string(),
  body: z.string().nullish(),
  merged_at: z.string().nullish(),
  merge_commit_sha: z.string().nullish(),
  mergeable: z.boolean().nullish(),
  head: side,
  base: side,
});

export function pullRequestOf(pull: z.infer<typeof pullSchema>): PullRequest {
  const { head, base } = pull;
  return {
    number: pull.number,
    url: pull.html_url,
    state: pull.state === 'open' ? 'open' : pull.merged_at ? 'merged' : 'closed',
    title: pull.title,
    body: pull.body ?? '',
    head: head.repo?.id === base.repo?.id ? head.ref : undefined,
    base: base.ref,
    headCommit: head.sha ?? undefined,
    conflicts: pull.mergeable === false,
    // Before the merge, this is a trial merge.
    mergeCommit: (pull.merged_at && pull.merge_commit_sha) || undefined,
  };
}

const repositorySchema = z.object({ full_name: z.string().regex(/^[\w.-]+\/[\w.-]+$/) });
const one = pullSchema.transform(pullRequestOf);

export const github: ForgeKind = {
  apiPath: '/api/v3',
  tokenVariables: ['GH_TOKEN', 'GITHUB_TOKEN'],
  writeGapMs: second,
  presentName: async (call, project) => (await call(repositorySchema, `/repos/${project}`)).full_name,
  open(call, project) {
    const pulls = `/repos/${project}/pulls`;
    const list = (fields: Record<string, string | number>): Promise<PullRequest[]> =>
      call(z.array(one), `${pulls}?${stringify({ ...fields, per_page: 100 })}`);
    return {
      open: () => allPages((page) => list({ state: 'open', page }), 100),
      // Without its owner, a head is ignored.
      ended: ({ head, base }) => list({ state: 'closed', head: `${project.split('/')[0]}:${head}`, base }),
      get: (number) => call(one, `${pulls}/${number}`),
      create: (branches, wording) => call(one, pulls, 'POST', { ...branches, ...wording }),
      update: (number, wording) => call(one, `${pulls}/${number}`, 'PATCH', wording),
      async label(number, labels) {
        await call(z.unknown(), `/repos/${project}/issues/${number}/labels`, 'POST', { labels });
      },
    };
  },
};
