import { setTimeout as sleep } from 'node:timers/promises';
import { second } from '../../base/duration.ts';
import { ifAvailable } from '../../base/problem.ts';
import { KubeApi } from '../../clients/kube/api.ts';
import { directCluster } from '../../clients/kube/cluster.ts';
import { loadConnection } from '../../clients/kube/kubeconfig.ts';
import { expandStreamName, type StreamHome, streamOfRepository } from '../../clients/openshift/image-streams.ts';
import { parseReference } from '../../model/image/reference.ts';
import type { ClusterOptions } from '../define.ts';

interface StreamScope {
  /** The argument, or the reference that a stream's name stands for. */
  image: string;
  /** Set where the image is an ImageStream's, for `lookupFor`. */
  home?: StreamHome;
}

const patienceMs = 3 * second;

async function askCluster(text: string, flags: ClusterOptions, quiet = false): Promise<StreamScope> {
  const connection = await loadConnection(flags, { quiet });
  const namespace = flags.namespace ?? connection.namespace;
  const home: StreamHome = { cluster: directCluster(new KubeApi(connection)), namespace, actor: 'person' };
  const named = await expandStreamName(home, text);
  if (named) return { image: named.image, home };
  return { image: text, home: (await streamOfRepository(home, parseReference(text))) && home };
}

/** For a command that needs no cluster. It insists on one only where a flag or the registry's name calls for it. */
export async function streamScope(text: string, flags: ClusterOptions): Promise<StreamScope> {
  const { registry } = parseReference(text);
  const isInternal = registry.includes('openshift-image-registry');
  if (flags.namespace || flags.context || flags.kubeconfig || flags.cluster || flags.server)
    return askCluster(text, flags);
  const mayBeName = registry === 'docker.io' && !/^[^/]*\.[^/]*\//.test(text);
  if (!isInternal && !mayBeName) return { image: text };
  const asked = ifAvailable(askCluster(text, flags, !isInternal));
  const answer = isInternal ? asked : Promise.race([asked, sleep(patienceMs, undefined, { ref: false })]);
  return (await answer) ?? { image: text };
}
