import type { ReasonTable } from './entry.ts';

export const verify = {
  TagMoved: {
    meaning: 'Pods run content that the tag no longer names.',
    fix: '`landfall rollout` pins the digest and replaces them.',
  },
  MixedDigests: {
    meaning: 'Replicas of one container run different content.',
    fix: '`landfall rollout` pins one digest for all.',
  },
  ImageRewritten: {
    meaning: 'Admission gave the pods an image of another repository, which holds other content.',
    fix: 'Copy the image to that mirror, or exempt the pods from the rewrite. Then replace them.',
  },
  PullSecretNotOnPod: {
    meaning: 'The pod was made before its ServiceAccount had the pull secret, and a pod cannot gain one.',
    fix: 'Delete the pod; its replacement gets the secret.',
  },
  ImagePullFailing: {
    meaning: 'A node cannot pull the image, for a cause that has no reason of its own.',
    fix: "Mend what the node's runtime reported.",
  },
  CrashLooping: {
    meaning: 'The container keeps exiting, or made its Job fail.',
    fix: '`kubectl logs --previous`',
  },
  JobFailed: {
    meaning: 'A Job failed, and nothing shows a container at fault: a deadline, an eviction or a quota.',
    fix: 'Mend what the cause names, and run the Job again.',
  },
  JobRunning: {
    meaning: 'A Job is judged when it ends. No timeout applies while it runs.',
    fix: 'Wait. `activeDeadlineSeconds` limits a Job.',
  },
  ManualRollout: {
    meaning: '`OnDelete` or a partition keeps pods on the old image.',
    fix: 'Delete those pods, or lower the partition.',
  },
  RolloutStuck: {
    meaning:
      'The rollout cannot go on: a pod is unschedulable, not Ready, on a dead node, or left from an older revision.',
    fix: 'Mend the pod or node that the cause names.',
  },
  RollingOut: {
    meaning: 'Pods are being replaced, and nothing is wrong so far.',
    fix: 'Wait: `landfall wait`.',
  },
  Soaking: {
    meaning: 'Every pod is Ready on the wanted content, and must stay so for `soak`.',
    fix: 'Wait. With a readiness probe there is no soak by default.',
  },
  DigestUnknown: {
    meaning: 'What a container runs cannot be compared with the wanted digest.',
    fix: 'Pin the image with `landfall rollout`, or give Landfall a login for the registry.',
  },
} satisfies ReasonTable;
