import { expect } from 'vitest';
import { inTurn, type MockRegistry, type Row, readsMore, reply, type Scene, tags } from './scene.ts';

type Link = (last: string, registry: MockRegistry) => string | string[];

const list = '/v2/shop/api/tags/list';
const usualLink: Link = (last) => `<${list}?n=3&last=${last}>; rel="next"`;

/** Serves three tags on a page. */
export function paged(registry: MockRegistry, link = usualLink, { field = false, parameter = 'last' } = {}): void {
  registry.on(/tags/, (request, response) => {
    const start = tags.indexOf(request.form.get(parameter)) + 1;
    const page = tags.slice(start, start + 3);
    const next = start + 3 < tags.length ? link(page.at(-1), registry) : undefined;
    const body = { name: 'shop/api', tags: page, ...(field && { next }) };
    return reply(200, next && !field ? { link: next } : {}, body)(request, response);
  });
}

const linked = (when: string, link: Link, more: Partial<Row> = {}, options = {}): Row => ({
  when,
  setUp: ({ registry }) => paged(registry, link, options),
  ...more,
});

const pages = (when: string, answers: Parameters<typeof reply>[], more: Partial<Row> = {}): Row => ({
  when,
  setUp: ({ registry }) => registry.on(/tags/, inTurn(...answers.map((answer) => reply(...answer)))),
  ...more,
});

const goesOn = { link: `<${list}?last=x>; rel="next"` };
const noTags = { landfall: /^NoTagMatches.*has no tags/, crane: /^$/ };
const stopsEarly = readsMore(/^1.0.0\n1.1.0\n1.2.0$/);

async function privateRegistry(scene: Scene): Promise<MockRegistry> {
  scene.logIn();
  scene.wantBasic();
  return scene.stranger();
}

const rows: Row[] = [
  {
    when: 'one page',
    saw: ({ registry }) => expect(registry.seen(/tags/).map(({ url }) => url)).toEqual([`${list}?n=1000`]),
  },
  linked('a link with a path', usualLink),
  linked('a link with a host', (last, { url }) => `<${url}${list}?last=${last}>; rel="next"`),
  linked('a link that is relative', (last) => `<list?last=${last}>; rel="next"`),
  linked('a link that is only a query', (last) => `<?last=${last}>; rel="next"`),
  linked('a link to another path', (last) => `</api/docker/v2/tags/page?last=${last}>; rel="next"`),
  linked('rel with no quotes or space', (last) => `<${list}?last=${last}>;rel=next`),
  linked('rel in capitals', (last) => `<${list}?last=${last}>; REL="Next"`),
  linked('rel after another parameter', (last) => `<${list}?last=${last}>; type="application/json"; rel="next"`),
  linked('no rel', (last) => `<${list}?last=${last}>`),
  linked('no semicolon before rel', (last) => `<${list}?last=${last}> rel="next"`),
  linked(
    'next, then last, in one header',
    (last) => `<${list}?last=${last}>; rel="next", <${list}?last=1.5.0>; rel="last"`,
  ),
  linked('next, then first, in two headers', (last) => [
    `<${list}?last=${last}>; rel="next"`,
    `<${list}>; rel="first"`,
  ]),
  linked(
    'last, then next',
    (last) => `<${list}?last=1.5.0>; rel="last", <${list}?last=${last}>; rel="next"`,
    readsMore(/1.2.0\n1.6.0/),
  ),
  linked(
    'an opaque token with a comma and escapes, as at ECR',
    (last) => `<${list}?next=${last}&state=a,b%2F%2B+c;d%3D>; rel="next"`,
    {
      saw: ({ registry }) => expect(registry.seen(/tags/)[1].url).toBe(`${list}?next=1.2.0&state=a,b%2F%2B+c;d%3D`),
    },
    { parameter: 'next' },
  ),
  linked('the link is in the body', (last, { url }) => `${url}${list}?last=${last}`, {}, { field: true }),
  linked('a link with no brackets', (last) => `${list}?last=${last}; rel="next"`, {
    landfall: /link to its next page is malformed/,
    crane: /failed to parse link header/,
  }),
  {
    when: 'the next page wants the token too',
    async setUp(scene) {
      await scene.wantTokens();
      paged(scene.registry);
    },
  },
  {
    when: 'the next page is at another host',
    async setUp(scene) {
      const other = await privateRegistry(scene);
      paged(scene.registry, (last) => `<${other.url}${list}?last=${last}>; rel="next"`);
      paged(other);
    },
  },
  {
    when: 'the listing is redirected to another host, and paged there',
    async setUp(scene) {
      const other = await privateRegistry(scene);
      scene.registry.on(/tags/, reply(307, { location: other.url + list }));
      paged(other);
    },
  },
  {
    when: 'the host of the next page asks for a login',
    async setUp(scene) {
      const other = await privateRegistry(scene);
      paged(scene.registry, (last) => `<${other.url}${list}?last=${last}>; rel="next"`);
      other.on(/./, reply(401, { 'www-authenticate': 'Basic realm="x"' }));
    },
    landfall: /^RegistryDenied/,
    crane: /401/,
  },
  {
    when: "Artifactory's link loses the name of a virtual repository",
    setUp({ registry }) {
      registry.on(/tags/, (request, response) => {
        response.setHeader('x-jfrog-version', 'Artifactory/7');
        return request.path !== list && reply(404)(request, response);
      });
      paged(registry, (last) => `</v2/api/tags/list?last=${last}>; rel="next"`);
    },
    ...readsMore(/404/),
  },
  {
    when: 'a full page has no link',
    setUp({ registry }) {
      const first = [...tags.slice(0, 3), ...Array(97).fill('1.2.0')];
      registry.on(/tags/, inTurn(reply(200, {}, { tags: first }), reply(200, {}, { tags: tags.slice(3) })));
    },
    ...stopsEarly,
  },
  pages(
    'a page size of 1000 is refused',
    [[400, {}, { errors: [{ code: 'PAGINATION_NUMBER_INVALID' }] }]],
    readsMore(/PAGINATION_NUMBER_INVALID/),
  ),
  pages('empty pages come first', [
    [200, goesOn, { tags: [] }],
    [200, goesOn, { tags: null }],
    [200, goesOn, {}],
  ]),
  pages('the last page is empty', [
    [200, goesOn, { tags }],
    [200, {}, { name: 'shop/api', tags: null }],
  ]),
  pages('pages overlap', [
    [200, goesOn, { tags: tags.slice(0, 4) }],
    [200, {}, { tags: tags.slice(2) }],
  ]),
  pages('the second page fails twice', [
    [200, goesOn, { tags: tags.slice(0, 4) }],
    [503],
    [502],
    [200, {}, { tags: tags.slice(4) }],
  ]),
  pages('the second page is missing', [[200, goesOn, { tags: tags.slice(0, 4) }], [404]], {
    landfall: /a page of its tag list is missing/,
    crane: /404/,
  }),
  pages('100 empty pages come first', Array(100).fill([200, goesOn, { tags: [] }]), {
    landfall: /does not end/,
    why: 'A listing that links to itself must end. crane follows one for ever.',
  }),
  pages('tags is null', [[200, {}, { name: 'shop/api', tags: null }]], noTags),
  pages('tags is absent', [[200, {}, { name: 'shop/api' }]], noTags),
  pages('the field is spelled Tags', [[200, {}, { Name: 'shop/api', Tags: tags }]]),
  pages('the page has the type of plain text', [[200, { 'content-type': 'text/plain' }, { tags }]]),
  pages('the page has details of each image, as at Google', [
    [200, {}, { child: [], manifest: { 'sha256:a': { tag: ['9.9.9', '"}]'] } }, name: 'shop/api', tags }],
  ]),
  pages('the page is a web page', [[200, {}, '<html>']], { landfall: /is no tag list/, crane: /invalid character/ }),
  pages('the page is cut short', [[200, {}, '{"tags":["1.0.0"']], {
    landfall: /is no tag list/,
    crane: /unexpected EOF/,
  }),
];

export const paging = rows.map((row): Row => ({ ask: 'ls', ...row }));
