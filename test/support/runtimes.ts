import { generateKeyPairSync } from 'node:crypto';
import { join } from 'node:path';
import { until } from '../../sandbox/exec.ts';
import { toolPath } from '../../sandbox/tools/install.ts';
import { ImageService } from '../../src/clients/cri/client.ts';

function containerd(programs: string, folder: string) {
  const config = [
    'version = 3',
    `root = "${folder}/root"`,
    `state = "${folder}/state"`,
    `grpc.address = "${folder}/cri.sock"`,
    'disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.nri.v1.nri"]',
  ];
  return { command: [join(programs, 'containerd')], etc: { 'containerd/config.toml': config.join('\n') } };
}

/** It mirrors `mirrored.invalid` at `registry`, and wants a signature for `r0:1` there. */
function crio(programs: string, folder: string, registry: string) {
  const publicKey = generateKeyPairSync('ec', { namedCurve: 'P-256' }).publicKey.export({
    type: 'spki',
    format: 'pem',
  });
  const config = [
    `[crio]\nroot = "${folder}/root"\nrunroot = "${folder}/state"\nlog_dir = "${folder}/log"\nstorage_driver = "vfs"`,
    `[crio.api]\nlisten = "${folder}/cri.sock"\n[crio.nri]\nenable_nri = false\n[crio.network]\nplugin_dirs = ["${folder}/cni"]`,
    `[crio.runtime]\ncgroup_manager = "cgroupfs"\ndisable_hostport_mapping = true\ndefault_runtime = "runc"\npinns_path = "${programs}/pinns"`,
    // It only pulls, so the monitor of containers is asked for nothing but its version.
    `[crio.runtime.runtimes.runc]\nruntime_path = "${toolPath('runc')}"\nmonitor_path = "${programs}/conmon"\nmonitor_cgroup = "pod"`,
  ];
  const registries = [
    'unqualified-search-registries = ["one.invalid", "two.invalid"]',
    '[[registry]]\nlocation = "localhost"\ninsecure = true',
    '[[registry]]\nlocation = "blocked.invalid"\nblocked = true',
    `[[registry]]\nlocation = "mirrored.invalid"\n[[registry.mirror]]\nlocation = "${registry}"\ninsecure = true`,
  ];
  const signed = [{ type: 'sigstoreSigned', keyData: Buffer.from(publicKey).toString('base64') }];
  const policy = {
    default: [{ type: 'insecureAcceptAnything' }],
    transports: { docker: { [`${registry}/r0:1`]: signed } },
  };
  return {
    command: [join(programs, 'crio')],
    etc: {
      'crio/crio.conf': config.join('\n'),
      'containers/registries.conf': registries.join('\n'),
      'containers/policy.json': JSON.stringify(policy),
    },
  };
}

/** The image service of containerd 2 or CRI-O, from a folder of its programs, in a network and folders of its own. */
export async function startRuntime(name: 'containerd' | 'crio', programs: string, network, { folder, registry, env }) {
  const { command, etc } = { containerd, crio }[name](programs, folder, registry);
  const ownFolders = 'mount -n -t tmpfs none /run && mount -n -t tmpfs none /var/lib && exec "$@"';
  const { child, output, done } = network.start('sh', ['-c', ownFolders, 'sh', ...command], { etc, env });
  const service = new ImageService(join(folder, 'cri.sock'));
  const stop = () => child.kill('SIGKILL') && done;
  await until(name, () => service.probe().then(() => true), 20_000).catch(async () => {
    await stop();
    throw new Error(output.stderr);
  });
  return { service, stop };
}
