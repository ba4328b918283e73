import { expect, test, vi } from 'vitest';
import { AgentLink } from './agent-link.ts';
import { newKeyPair, unseal } from './sealing.ts';

const task = { namespace: 'shop', image: 'registry.test/api:1', policy: 'Always', timeoutSeconds: 60, batch: 'b' };
const logins = [{ username: 'me', password: 'hunter2' }];
const never = () => new AbortController().signal;

function linked(keys, silenceMs = 60_000) {
  const set = { metadata: { name: 'n1' }, spec: { tasks: {} }, status: { agent: { key: keys.key } } };
  const patch = vi.fn(async (_resource, _named, { spec }) => {
    set.spec.tasks = Object.fromEntries(
      Object.entries({ ...set.spec.tasks, ...spec.tasks }).filter(([, value]) => value),
    );
  });
  return { set, patch, link: new AgentLink({ api: { patch }, owns: () => true, silenceMs }, () => set) };
}

test('ten tasks cost the controller one write', async () => {
  const { set, patch, link } = linked(newKeyPair());
  const answers = Array.from({ length: 10 }, () => link.ask(task, logins, never()));
  await link.write();
  set.status.results = Object.fromEntries(Object.keys(set.spec.tasks).map((id) => [id, { state: 'Pulled' }]));
  link.changed();
  expect(await Promise.all(answers)).toEqual(Array(10).fill({ state: 'Pulled' }));
  expect(patch).toHaveBeenCalledTimes(1);
});

test("logins open only for that node's agent and that image, and are sealed again for its successor", async () => {
  const [first, second] = [newKeyPair(), newKeyPair()];
  const { set, link } = linked(first);
  const stop = new AbortController();
  const answer = link.ask(task, logins, stop.signal);
  const open = (keys, image = task.image) =>
    JSON.parse(unseal(keys, image, Object.values(set.spec.tasks)[0].sealed.box));
  await link.write();
  expect(open(first)).toEqual(logins);
  expect(() => open(second)).toThrow();
  expect(() => open(first, 'elsewhere.test/api:1')).toThrow();
  set.status.agent.key = second.key;
  await link.write();
  expect(open(second)).toEqual(logins);
  stop.abort();
  expect([await answer, set.spec.tasks]).toEqual([undefined, {}]);
});

test('a silent agent loses its task, and gets no more until it reports again', async () => {
  const { set, link } = linked(newKeyPair(), 30);
  expect([await link.ask(task, [], never()), set.spec.tasks, link.hasAgent]).toEqual([undefined, {}, false]);
  set.status.agent.key = newKeyPair().key;
  expect(link.hasAgent).toBe(true);
});
