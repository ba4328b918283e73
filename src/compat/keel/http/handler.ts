import type { IncomingMessage, RequestListener } from 'node:http';
import type { Log } from '../../../base/log.ts';
import { messageOf } from '../../../base/problem.ts';
import { oneLine } from '../../../base/text.ts';
import { BodyTooLarge } from '../../../clients/http/client.ts';
import { unlessStatus } from '../../../clients/kube/errors.ts';
import { sameRepository } from '../../../model/image/reference.ts';
import { isSameSecret, readRequestBody } from '../../../runtime/public-server.ts';
import type { Forwarder } from '../../../runtime/to-leader.ts';
import { withPush } from '../choices.ts';
import type { KeelGenerator } from '../controller/generator.ts';
import type { Edit } from '../controller/poller.ts';
import type { KeelOptions } from '../environment.ts';
import { actions, approvalsOf, editFor, listApprovals } from './approvals.ts';
import { BadRequest, documentIn, textIn } from './json.ts';
import { isSender, type PushedTag, pushesIn } from './webhooks.ts';

type Store = Pick<KeelGenerator, 'followed' | 'change'>;

export interface HandlerOptions {
  options: Pick<KeelOptions, 'login' | 'webhooksNeedLogin' | 'jfrogHost'>;
  log: Log;
  /** Set once this replica leads. */
  store(): Store | undefined;
  /** Set while another replica leads. */
  forwarder(): Forwarder | undefined;
  onResponse(path: string, status: number): void;
}

interface Answer {
  status: number;
  text?: string;
}

interface Route {
  methods: string[];
  needsLogin: boolean;
  /** Checks the request on any replica, and gives what the leader does with it. */
  read(request: IncomingMessage, body: Buffer): (store: Store) => Promise<Answer>;
}

const approvalsPath = '/v1/approvals';
/** A list of approvals, on its way through a standby. */
const largestAnswer = 16 * 2 ** 20;

const asJson = (value: unknown): Answer => ({ status: 200, text: JSON.stringify(value) });

/** Answers only once every push is stored, so that a sender is told of one that could be lost. */
async function notePushes(store: Store, pushes: readonly PushedTag[]): Promise<Answer> {
  const changes = [...store.followed].flatMap(([key, { subject }]) => {
    const own = pushes.filter(({ repository }) =>
      subject.images.some(({ running }) => sameRepository(running, repository)),
    );
    const edits = own.map(
      ({ repository, tag }): Edit =>
        (state, situation) =>
          sameRepository(situation.image.running, repository) ? withPush(state, tag, situation) : state,
    );
    // A lasting refusal is an Event on its workload. A registry that was told of it would hold back all later pushes.
    return edits.length > 0 ? unlessStatus(store.change(key, edits), 400, 403, 422) : [];
  });
  await Promise.all(changes);
  return { status: 200 };
}

async function decide(store: Store, log: Log, identifier: string, action: string, voter: string): Promise<Answer> {
  const matches = [...store.followed].flatMap(([key, followed]) => {
    const found = approvalsOf(followed).filter((one) => one.identifier === identifier && !one.archived);
    return found.length > 0 ? { key, found } : [];
  });
  const before = matches[0]?.found[0];
  if (!before) return { status: 404, text: 'No such approval is open. GET /v1/approvals lists them.' };
  const changed = await Promise.all(
    matches.map(({ key, found }) => store.change(key, [editFor(action, voter, found)])),
  );
  log.info({ identifier, action, voter }, 'approval changed');
  if (action === 'delete') return asJson(null);
  if (action === 'archive') return asJson({ ...before, archived: true });
  const after = listApprovals(changed.flatMap((one) => one ?? [])).find(({ id }) => id === before.id);
  return after ? asJson(after) : { status: 404, text: 'That approval has just ended.' };
}

function approvalsRoute(user: string, log: Log): Route {
  return {
    methods: ['GET', 'POST'],
    needsLogin: true,
    read({ method }, body) {
      if (method === 'GET') return async (store) => asJson(listApprovals(store.followed.values()));
      const document = documentIn(body);
      const [identifier, action] = [textIn(document, 'identifier'), textIn(document, 'action') || 'approve'];
      // Keel counts a misspelt "reject" as a vote in favour.
      if (!actions.includes(action)) throw new BadRequest(`action must be one of ${actions.join(', ')}`);
      const voter = oneLine(textIn(document, 'voter'), 250) || user;
      return (store) => decide(store, log, identifier, action, voter);
    },
  };
}

function routeAt(path: string, { options, log }: HandlerOptions): Route | undefined {
  const { login, webhooksNeedLogin, jfrogHost } = options;
  if (path === approvalsPath) return login && approvalsRoute(login.user, log);
  const sender = /^\/v1\/webhooks\/(\w+)$/.exec(path)?.[1] ?? '';
  if (!isSender(sender)) return undefined;
  return {
    methods: ['POST'],
    // Keel never asks a registry for the login, so those that are set up for it send none.
    needsLogin: webhooksNeedLogin && sender !== 'registry',
    read({ headers }, body) {
      const pushes = pushesIn(sender, { body, event: headers['x-github-event']?.toString(), jfrogHost });
      return (store) => notePushes(store, pushes);
    },
  };
}

function hasLogin({ headers }: IncomingMessage, { login }: HandlerOptions['options']): boolean {
  const offered = /^basic +(.*)$/i.exec(headers.authorization ?? '')?.[1];
  if (!login || !offered) return false;
  return isSameSecret(Buffer.from(offered, 'base64').toString(), `${login.user}:${login.password}`);
}

async function follow(hooks: HandlerOptions, route: Route, path: string, request: IncomingMessage): Promise<Answer> {
  const { method = '', headers } = request;
  if (!route.methods.includes(method)) return { status: 405, text: `It takes ${route.methods.join(' and ')}.` };
  if (route.needsLogin && !hasLogin(request, hooks.options)) return { status: 401, text: 'Unauthorized' };
  try {
    const body = await readRequestBody(request);
    const work = route.read(request, body);
    const [store, forward] = [hooks.store(), hooks.forwarder()];
    if (store) return await work(store);
    if (forward) return await forward(path, { method, headers, query: '', body, maxBytes: largestAnswer });
    return { status: 503, text: 'The controller is starting.' };
  } catch (error) {
    if (error instanceof BadRequest) return { status: 400, text: error.message };
    if (error instanceof BodyTooLarge) return { status: 413, text: 'The body is larger than 1 MiB.' };
    if (request.complete) hooks.log.warn({ path, error: messageOf(error) }, 'request not handled');
    return { status: 503, text: "It cannot be handled now. The controller's log says why." };
  }
}

async function answer(hooks: HandlerOptions, path: string, request: IncomingMessage): Promise<Answer> {
  if (path === '/healthz' || request.method === 'OPTIONS') return { status: 200 };
  const route = routeAt(path, hooks);
  const why = path === approvalsPath ? 'It is served only with BASIC_AUTH_USER and BASIC_AUTH_PASSWORD.' : 'Not found.';
  if (!route) return { status: 404, text: why };
  const result = await follow(hooks, route, path, request);
  hooks.onResponse(path, result.status);
  return result;
}

export function keelHandler(hooks: HandlerOptions): RequestListener {
  return async (request, response) => {
    const [path = ''] = (request.url ?? '').split('?');
    const { status, text } = await answer(hooks, path, request);
    const type = path === approvalsPath && status === 200 ? 'application/json' : 'text/plain; charset=utf-8';
    response.writeHead(status, { 'content-type': type, ...(status === 503 && { 'retry-after': '5' }) });
    response.end(text ? `${text}\n` : undefined);
    request.resume();
  };
}
