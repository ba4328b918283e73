import { gitWriter } from '../../src/adapters/writers/git/writer.ts';
import { createServices } from '../../src/clients/services.ts';

/** A file's first line is its image, so that these tests are about Git alone. */
const plannerFor = (path: string) => ({
  key: path,
  async plan(tree, [{ to }]) {
    const [from, ...rest] = tree.read(path)?.toString().split('\n') ?? [];
    return { files: [{ path, content: [to, ...rest].join('\n') }], edits: [{ where: path, from, to }], warnings: [] };
  },
});

const permitted = async () => undefined;

export const writeContext = (given = {}) => ({ attempt: {}, warnings: [], images: [], confirm: permitted, ...given });

/** The Git writer for a Deployment that runs `NAME:1`, and whose image is in the file `NAME.txt`. */
export function rolloutTo(destination, { name = 'api', file = `${name}.txt`, ...options } = {}) {
  const spec = { name, image: name };
  const source = { id: 'app', image: `${name}:1` };
  const observation = { sources: [source], workloads: [] };
  const writer = gitWriter({
    services: createServices({ actor: 'controller' }),
    subject: { namespace: 'shop', kind: 'Deployment', name },
    images: [spec],
    interval: '1s',
    destination: async () => ({ branch: 'main', ...destination, planner: plannerFor(file) }),
    ...options,
  });
  const plan = (to: string) =>
    writer.plan([{ spec, source, from: source.image, to, version: { image: to } }], observation);
  return {
    plan,
    /** Gives the attempt, as the pipeline would have saved it. */
    async write(to: string, more = {}) {
      const { edits, apply } = await plan(to);
      const attempt = { edits, changes: [{ name, source: source.id, from: source.image, to }], ...more };
      return { ...attempt, ...(edits.length > 0 && (await apply(writeContext({ attempt })))) };
    },
    async follow(attempt) {
      const { obstacle, commit } = await writer.follow(attempt, observation, permitted);
      return { ...obstacle.problem, weight: obstacle.weight, commit };
    },
  };
}

/** The problem that the work is refused with. */
export function problemFrom(work: Promise<unknown>) {
  return work.then(
    () => ({ reason: 'not refused' }),
    (error) => (error.problem ? { ...error.problem, mayPass: error.retryAt !== undefined } : Promise.reject(error)),
  );
}
