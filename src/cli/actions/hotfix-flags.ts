import { invalidArgument } from '../../base/problem.ts';
import type { KubeApi } from '../../clients/kube/api.ts';
import { commandFreezeGate } from '../../rollout/gates/command-freezes.ts';
import type { Gate } from '../../rollout/ports.ts';
import { plain } from '../views/print.ts';
import { requireReason } from './switches.ts';

export interface HotfixOptions {
  hotfix?: boolean;
  reason?: string;
  controllerNamespace?: string;
}

/** The gate by which a command that writes by itself respects freezes. */
export function freezeGateFor(api: KubeApi, namespace: string, flags: HotfixOptions): Gate {
  if (!flags.hotfix && flags.reason !== undefined) throw invalidArgument('--reason goes with --hotfix.', 'Drop it.');
  const hotfix = flags.hotfix ? requireReason(flags.reason, '--hotfix') : undefined;
  const warn = (text: string): void => void process.stderr.write(`Warning: ${plain(text)}\n`);
  const home = flags.controllerNamespace || namespace;
  return commandFreezeGate({ api, home, homeFlag: '--controller-namespace', hotfix, warn });
}
