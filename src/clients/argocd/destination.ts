import { fingerprint } from '../../base/json.ts';
import { Refusal } from '../../base/problem.ts';
import type { Cluster } from '../kube/cluster.ts';
import { unattended } from '../kube/exec-plugin.ts';
import { loadConnection } from '../kube/kubeconfig.ts';
import { type RemoteRequest, remoteCluster } from '../remote-clusters.ts';
import { type Application, type Destination, titleOf } from './application.ts';
import { connectionFromSecret } from './cluster-secret.ts';
import type { ArgoSecret, Installation } from './installation.ts';
import { permitsDestination } from './project.ts';

export interface OpenDestination {
  cluster: Cluster;
  readOnly: boolean;
  /** Throws unless the Application may deploy to that namespace. */
  admit(namespace: string): void;
}

export interface DestinationRequest extends RemoteRequest {
  app: Application;
  installation: Installation;
}

const inCluster = { server: 'https://kubernetes.default.svc', name: 'in-cluster' };

/** Whether an Application deploys to the cluster that it is in, by the name or address that Argo CD gives that. */
export function deploysInCluster({ spec: { destination } }: Application): boolean {
  return destination?.server?.replace(/\/$/, '') === inCluster.server || destination?.name === inCluster.name;
}
const bare = (server = ''): string => server.replace(/(?<!\/)\/+$/, '');

function admission({ app, installation }: DestinationRequest, cluster: Destination): OpenDestination['admit'] {
  const { trusted, project } = installation;
  return (namespace) => {
    if (project ? permitsDestination(project, { ...cluster, namespace }) : trusted) return;
    if (!project && namespace === app.metadata.namespace && cluster.server === inCluster.server) return;
    const place = `namespace ${namespace} of ${cluster.name ?? cluster.server}`;
    throw new Refusal({
      reason: 'Forbidden',
      cause: project
        ? `AppProject ${project.metadata.name} does not let ${titleOf(app)} deploy to ${place}.`
        : `${titleOf(app)} is outside Argo CD's namespace and no AppProject there admits it, so Landfall does not look into ${place}.`,
      fix: project
        ? 'Add it to the destinations of the project.'
        : `If Argo CD runs there, say so in Landfall's configuration: argocd: {namespace: ${app.metadata.namespace}}`,
    });
  };
}

function secretFor(all: ArgoSecret[] | Refusal, { server, name }: Destination): ArgoSecret | undefined {
  if (all instanceof Refusal) return undefined;
  return all.find(
    ({ type, fields }) => type === 'cluster' && (server ? bare(fields.server) === bare(server) : fields.name === name),
  );
}

/** The cluster that an Application deploys to. Throws a `Refusal` where there is no way to it. */
export async function openDestination(request: DestinationRequest): Promise<OpenDestination> {
  const { app, installation, services, home } = request;
  const { destination = {} } = app.spec;
  const local = (name = inCluster.name): OpenDestination => ({
    cluster: home,
    readOnly: false,
    admit: admission(request, { ...inCluster, name }),
  });
  if (bare(destination.server) === inCluster.server || destination.name === inCluster.name) return local();
  if (!installation.trusted) admission(request, destination)(destination.namespace ?? '');

  const secrets = await installation.secrets();
  const secret = secretFor(secrets, destination);
  const { server = destination.server, name = destination.name } = secret?.fields ?? {};
  if (bare(server) === inCluster.server) return local(name);
  const admit = admission(request, { server, name });
  const { destinations = [], execCommands, namespace = 'argocd' } = services.config.argocd ?? {};
  const given = destinations.find(({ cluster }) => cluster === name || bare(cluster) === bare(server));
  const isPerson = services.actor === 'person';
  const readOnly = !given?.allowPods;
  if (given && (given.kubeconfig || given.context))
    return {
      cluster: remoteCluster(
        request,
        given.cluster,
        '',
        await loadConnection({ kubeconfig: given.kubeconfig, context: given.context }, isPerson ? {} : unattended),
      ),
      readOnly,
      admit,
    };
  if (secret) {
    // A project's members can add its clusters, and a command takes an Application's word for where Argo CD is.
    const isAdministrators = installation.namespace === namespace && !secret.fields.project;
    const isListed = destinations.some(({ cluster }) => bare(cluster) === bare(server));
    const rules = { execCommands, isAdministrators, isListed, isPerson, guard: services.guard };
    const connection = connectionFromSecret(secret, rules);
    const key = `${installation.namespace}/${secret.name}`;
    return { cluster: remoteCluster(request, key, fingerprint(secret.fields), connection), readOnly, admit };
  }
  const cluster = name ?? server ?? 'no cluster';
  const why =
    secrets instanceof Refusal
      ? `Argo CD's Secrets cannot be listed. ${secrets.problem.cause}`
      : `namespace ${installation.namespace} has no cluster Secret for it.`;
  const cause = `${titleOf(app)} deploys to ${cluster}, and ${why}`;
  const fix = `Give Landfall a read-only way in, with --config: argocd: {destinations: [{cluster: "${cluster}", kubeconfig: FILE}]}`;
  throw new Refusal({ reason: 'ClusterUnreachable', cause, fix });
}
