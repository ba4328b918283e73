import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';
import { type ApiRequest, KubeApi } from '../../src/clients/kube/api.ts';
import type { Reply } from '../../src/clients/registry/endpoint.ts';
import { refusalFor, unreachable } from '../../src/clients/registry/errors.ts';
import { type RegistryRequest, Transport } from '../../src/clients/registry/transport.ts';
import { type Clock, Timer } from '../clock.ts';
import { Random } from '../random.ts';
import { homeFromAfar } from '../world/base-world.ts';
import { ApiServer } from './api-server.ts';
import type { Effects } from './effects.ts';

/** Gives back a function that undoes it. */
function replace(target: object, members: Record<string, unknown>): () => void {
  const before = Object.fromEntries(Object.keys(members).map((name) => [name, Reflect.get(target, name)]));
  Object.assign(target, members);
  return () => Object.assign(target, before);
}

function fakeTime(clock: Clock): (() => void)[] {
  const cancel = (timer: unknown): void => {
    if (timer instanceof Timer) timer.isCancelled = true;
  };
  const repeat = (run: () => void, periodMs: number): Timer => {
    const tick = (): void => {
      if (first.isCancelled) return;
      clock.inProcess(periodMs, tick);
      run();
    };
    const first = clock.inProcess(periodMs, tick);
    return first;
  };
  const sleep = (ms: number, value?: unknown): Promise<unknown> =>
    new Promise((resolve) => clock.inProcess(ms, () => resolve(value)));
  return [
    replace(Date, { now: () => clock.now }),
    replace(performance, { now: () => clock.now }),
    replace(timers, { setTimeout: sleep, setImmediate: () => sleep(0) }),
    replace(globalThis, {
      setTimeout: (run: () => void, ms = 1) => clock.inProcess(Math.max(1, ms), run),
      setImmediate: (run: () => void) => clock.inProcess(0, run),
      setInterval: repeat,
      clearTimeout: cancel,
      clearInterval: cancel,
    }),
  ];
}

/** On the class, since Landfall makes the client of another cluster itself. Only `open` and the socket are left out. */
function fakeKubernetes(effects: Effects): () => void {
  const { home, remote } = effects.world;
  const servers = [
    new ApiServer(home, effects),
    new ApiServer(remote, effects),
    new ApiServer(home, effects, homeFromAfar),
  ];
  const serverOf = ({ connection }: KubeApi): ApiServer =>
    servers.find(({ address }) => address === connection.server) as ApiServer;
  return replace(KubeApi.prototype, {
    async json(this: KubeApi, request: ApiRequest) {
      if (request.method !== 'GET') this.beforeWrite(request.resource);
      return serverOf(this).send(request);
    },
    async open(this: KubeApi, request: ApiRequest) {
      if (request.subresource === 'log') return serverOf(this).log(request);
      return { setEncoding: () => serverOf(this).watch(request) };
    },
  });
}

function fakeRegistry(effects: Effects): () => void {
  const { registry, troubles } = effects.world;
  const url = new URL('https://registry.test');
  const reply = (status: number, headers: Reply['headers'], body: Buffer = Buffer.alloc(0)): Reply =>
    ({ status, headers, body, url, redirected: false }) as Reply;
  const answer = ({ repository, login, resource }: RegistryRequest): Reply => {
    effects.witness.looksUp?.(repository.registry);
    if (troubles.has('registry 503')) throw refusalFor(repository, login.label, reply(503, {}), '');
    if (troubles.has('registry 429'))
      throw refusalFor(repository, login.label, reply(429, { 'retry-after': '20' }), '');
    const found = registry.repository(repository.repository).serve(String(resource));
    return found ? reply(200, { 'docker-content-digest': found.digest }, found.body) : reply(404, {});
  };
  return replace(Transport.prototype, {
    send: (request: RegistryRequest) =>
      effects.perform(
        'lookup',
        () => answer(request),
        () => unreachable(request.repository, 'the connection was reset'),
      ),
  });
}

/** Runs work in which Landfall's time, chance and network are the world's. Nothing else may run in this thread meanwhile. */
export async function inSandbox<T>(effects: Effects, work: () => Promise<T>): Promise<T> {
  const random = new Random(effects.world.setup.seed);
  const randomBytes = (size: number): Buffer => Buffer.from(Array.from({ length: size }, () => random.next() * 256));
  const undos = [
    ...fakeTime(effects.world.clock),
    replace(Math, { random: () => random.next() }),
    replace(crypto, { randomBytes }),
    fakeKubernetes(effects),
    fakeRegistry(effects),
  ];
  syncBuiltinESMExports();
  try {
    return await work();
  } finally {
    for (const undo of undos) undo();
    syncBuiltinESMExports();
  }
}
