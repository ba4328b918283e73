import { InvalidArgumentError, Option } from 'commander';
import { commaSeparated, withOutputFlag } from '../../base/flags.ts';
import { type CommandDefinition, withClusterFlags } from '../define.ts';

function atLeast(least: number): (value: string) => number {
  return (value) => {
    if (!/^[0-9]+$/.test(value) || Number(value) < least)
      throw new InvalidArgumentError(`It takes a whole number from ${least} up.`);
    return Number(value);
  };
}

export const pullCommand: CommandDefinition = {
  name: 'pull',
  summary: 'Put images on nodes, and prove that each has the digest',
  description:
    "Pulls once, with short-lived pods that run nothing. It needs nothing installed in the cluster. A tag is pulled so that the node's tag moves too.\nExits 0 when every node has every image, 1 when one does not, 2 on a wrong call.",
  examples: [
    'landfall pull registry.example.com/shop/api:1.5.0',
    'landfall pull registry.example.com/ml/model:latest -l pool=gpu --tolerate nvidia.com/gpu --pull-secret registry',
    'landfall pull --from deploy/api,sts/db',
  ],
  configure(command) {
    withOutputFlag(withClusterFlags(command, "where the pods and pull secrets are; default: the context's namespace"))
      .argument('[IMAGE...]', 'tags or digests')
      .option('-l, --selector <labels>', 'only nodes with these labels')
      .option('--node <names>', 'only these nodes', commaSeparated)
      .option('--pod-selector <labels>', 'only nodes where such pods run')
      .option('--from <KIND/NAME>', 'the images of these workloads, where they could run', commaSeparated)
      .option('--tolerate <taints>', 'keys of taints that do not keep a node out; * is all', commaSeparated)
      .option('--pull-secret <names>', "default: the ServiceAccount's", commaSeparated)
      .option('--service-account <name>', 'pull as its pods would')
      .option('--if-not-present', 'leave a tag that a node already has')
      .option('--parallelism <number>', 'pulls at once, over all nodes (default: 10)', atLeast(1))
      .option('--retries <number>', 'further tries after a pull fails (default: 3)', atLeast(0))
      .option('--pull-timeout <duration>', 'how long one pull may take (default: 10m)')
      .option('--timeout <duration>', 'how long the whole may take (default: no limit)');
  },
  load: async () => (await import('../actions/pull.ts')).pull,
};

export const agentCommand: CommandDefinition = {
  name: 'agent',
  summary: "Pull through one node's container runtime, for the controller",
  description: "Makes the pulls that a controller with --enable agent gives to one node, over the runtime's socket.",
  examples: ['landfall agent --node node-1 --cri-socket /run/containerd/containerd.sock'],
  configure(command) {
    command
      .addOption(new Option('--node <name>', 'the node that it runs on').env('NODE_NAME'))
      .option('--cri-socket <path>', 'default: that of k3s, MicroK8s, cri-dockerd, CRI-O or containerd')
      .option('--host-root <folder>', "where the node's files are mounted")
      .option('--max-pulls <number>', 'pulls at once on this node (default: 3)')
      .option('--log-level <level>', 'debug, info, warn or error (default: info)')
      .option('--context <name>', 'the kubeconfig context')
      .option('--kubeconfig <file>', "default: $KUBECONFIG, else ~/.kube/config, else the pod's account");
  },
  load: async () => (await import('../../agent/command.ts')).agent,
};
