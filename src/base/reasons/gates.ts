import type { ReasonTable } from './entry.ts';

export const gates = {
  Suspended: {
    meaning: 'The rollout is suspended.',
    fix: '`landfall resume`, or unset `spec.suspend`.',
  },
  DigestRejected: {
    meaning: 'That digest was rolled back or undone before.',
    fix: 'Push a mended image, or `landfall resume --retry` to try it again.',
  },
  NothingToUndo: {
    meaning: 'The rollout knows no earlier image to go back to.',
    fix: 'Roll out the wanted image by name.',
  },
  TooYoung: {
    meaning: 'The digest has not been known for `minAge` yet.',
    fix: 'Wait; the cause says until when.',
  },
  AwaitingApproval: {
    meaning: 'The digest needs a manual approval.',
    fix: '`landfall approve`',
  },
  OutsideWindow: {
    meaning: 'No time window is open.',
    fix: 'Wait; the cause says when the next one opens.',
  },
  SignatureInvalid: {
    meaning: 'None of the keys has signed the digest.',
    fix: 'Sign it with `cosign sign --key`.',
  },
  Paused: {
    meaning: "The controller's pause switch is on, so no rollout begins a write.",
    fix: '`landfall resume --all`',
  },
  AwaitingVerdict: {
    meaning: 'The next pull request waits until the image that was merged before is verified or has failed.',
    fix: 'Wait.',
  },
  Queued: {
    meaning: 'As many rollouts are under way as `--max-concurrent-rollouts` allows.',
    fix: 'Wait, or raise the limit.',
  },
  NothingToApprove: {
    meaning: 'The rollout needs no approval, or does not wait for that digest.',
    fix: 'See what it waits for with `landfall status NAME`.',
  },
  RolloutNotFound: {
    meaning: 'The namespace has no `ImageRollout` of that name.',
    fix: 'List them with `landfall status -A`.',
  },
  ControllerNotFound: {
    meaning: "The namespace holds no controller's Lease, so a pause switch there would stop nothing.",
    fix: "Pass the controller's namespace with `-n`.",
  },
  LeaseLost: {
    meaning: 'Another replica has taken the Lease, so this one stopped.',
    fix: 'Restart it, as Kubernetes does. If it recurs, give it more CPU or a longer `--lease-duration`.',
  },
  NotificationFailed: {
    meaning: "A notifier's Secret is unusable, or its receiver did not take the message.",
    fix: 'Mend the Secret or the receiver that the Event names.',
  },
} satisfies ReasonTable;
