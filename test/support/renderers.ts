import type { ChildProcess } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import { basename } from 'node:path';

const children: ChildProcess[] = [];
subscribe('child_process', ({ process: child }) => children.push(child));

/** How often Landfall has started a renderer, which it does through a shell that limits its memory. */
export function timesStarted(program: 'helm' | 'kustomize'): number {
  return children.filter(({ spawnargs: [shell, ...args] }) => {
    return shell === '/bin/sh' && args.some((arg) => basename(arg) === program);
  }).length;
}
