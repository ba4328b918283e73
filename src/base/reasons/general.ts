import type { ReasonTable } from './entry.ts';

export const general = {
  InvalidReference: {
    meaning: 'The text is not an image reference.',
    fix: 'Write `[registry/]repository[:tag][@digest]`.',
  },
  InvalidArgument: {
    meaning: 'A flag, argument, file or field has a value that Landfall cannot use.',
    fix: 'Correct the value that the cause names.',
  },
  UnknownKind: {
    meaning: 'Landfall does not know the kind, or the cluster does not serve it.',
    fix: 'Use one of the kinds that the fix lists.',
  },
  ClusterUnreachable: {
    meaning: 'There is no usable kubeconfig, or the API server does not answer or refuses the login.',
    fix: 'Get `kubectl version` to work with the same `--kubeconfig` and `--context`.',
  },
  Forbidden: {
    meaning: 'RBAC denies a request that Landfall needs.',
    fix: 'Grant the verb and resource that the cause names.',
  },
  NotInstalled: {
    meaning: "The command needs Landfall's CRDs, and the cluster lacks them.",
    fix: '`landfall crds | kubectl apply --server-side -f -`',
  },
  TempFolderUnusable: {
    meaning: 'The temporary folder, where Git and the renderers work, is full, not writable, or was just emptied.',
    fix: 'Make room in it, or set `TMPDIR`. The controller then carries on by itself.',
  },
  Interrupted: {
    meaning: 'The command was stopped. The cause says what was and was not written.',
    fix: 'Run it again: it carries on from what the cluster holds.',
  },
  InternalError: {
    meaning: 'Landfall met a fault that it did not expect.',
    fix: 'Run again with `LANDFALL_DEBUG=1`, and report the output.',
  },
} satisfies ReasonTable;
