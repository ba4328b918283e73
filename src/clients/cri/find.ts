import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, Refusal } from '../../base/problem.ts';
import { ImageService } from './client.ts';

/** The plain containerd path comes last: a node of any other kind may have one too, which its kubelet does not use. */
export const knownSockets = [
  '/run/k3s/cri-dockerd/cri-dockerd.sock',
  '/run/k3s/containerd/containerd.sock',
  '/var/snap/microk8s/common/run/containerd.sock',
  '/run/cri-dockerd.sock',
  '/run/crio/crio.sock',
  '/run/containerd/containerd.sock',
];

/** The runtime at the given path, or at the first usual one that answers. Paths are the node's, under `hostRoot`. */
export async function findRuntime(given: string | undefined, hostRoot = ''): Promise<ImageService> {
  const paths = (given ? [given.replace(/^unix:\/\//, '')] : knownSockets).map((path) => join(hostRoot, path));
  const faults: string[] = [];
  for (const path of paths.filter((candidate) => existsSync(candidate))) {
    const service = new ImageService(path);
    try {
      await service.probe();
      return service;
    } catch (error) {
      faults.push(`${path} does not serve CRI: ${messageOf(error)}.`);
    }
  }
  const cause = faults.join(' ') || `There is no socket at ${paths.join(', ')}.`;
  const fix = "Pass the kubelet's containerRuntimeEndpoint as --cri-socket, mount its folder, and run as root.";
  throw new Refusal({ reason: 'RuntimeUnavailable', cause, fix });
}
