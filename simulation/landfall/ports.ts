import type { Application } from '../../src/clients/argocd/application.ts';
import { openDestination } from '../../src/clients/argocd/destination.ts';
import type { Installation } from '../../src/clients/argocd/installation.ts';
import { assemblePorts } from '../../src/rollout/assemble.ts';
import type { Ports } from '../../src/rollout/ports.ts';
import type { Port } from '../history/history.ts';
import type { App } from '../world/app.ts';
import type { Requests } from '../world/requests.ts';
import type { World } from '../world/world.ts';
import type { Effects } from './effects.ts';
import { modelGitWriter } from './git-writer.ts';

export const unforeseen = 'Nobody foresaw this.';

/** The same workload, reached the way that an Application's destination is. */
function inOtherCluster({ target, services, cluster }: Ports, server: string): Ports['target'] {
  const app = { metadata: { name: 'app' }, spec: { destination: { server } } } as Application;
  const installation: Installation = {
    namespace: 'argocd',
    trusted: true,
    secrets: async () => [{ name: 'remote', type: 'cluster', fields: { server } }],
    settings: async () => ({}),
  };
  return {
    ...target,
    async observe(home) {
      const destination = await openDestination({
        app,
        installation,
        services,
        home,
        fresh: home.read !== cluster.read,
      });
      return { ...(await target.observe(destination.cluster)), readOnly: destination.readOnly };
    },
  };
}

export function withFaults({ world, witness }: Effects, subject: Requests, ports: Ports): Ports {
  const { target, writer, prePull } = ports;
  const faulty =
    <Args extends unknown[], T>(port: Port, call: (...args: Args) => Promise<T>) =>
    async (...args: Args): Promise<T> => {
      if (!world.troubles.has(`throw ${port}`)) return call(...args);
      witness.threw(subject);
      throw new Error(unforeseen);
    };
  const plan: typeof writer.plan = async (...args) => {
    const made = await writer.plan(...args);
    return { ...made, apply: faulty('apply', made.apply) };
  };
  return {
    ...ports,
    target: { ...target, observe: faulty('observe', target.observe) },
    writer: { ...writer, plan: faulty('plan', plan) },
    prePull: prePull && { run: faulty('prePull', prePull.run.bind(prePull)), endPass: prePull.endPass.bind(prePull) },
  };
}

/** The real ports, but for the Git writer. */
export function assembler(effects: Effects, world: World): typeof assemblePorts {
  return async (request, environment) => {
    const app = world.app(request.spec.target.name ?? '') as App;
    const ports = await assemblePorts({ ...request, spec: { ...request.spec, git: undefined } }, environment);
    return withFaults(effects, app, {
      ...ports,
      target: app.setup.remote ? inOtherCluster(ports, world.remote.server) : ports.target,
      writer: app.git ? modelGitWriter(effects, app, app.git) : ports.writer,
    });
  };
}
