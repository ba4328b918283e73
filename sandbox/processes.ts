import { readFileSync } from 'node:fs';

export interface RunningProcess {
  pid: number;
  name: string;
  /** Without what it maps from files, which is shared, and which the kernel takes back before it kills. */
  mebibytes: number;
}

/** A process and all below it, on Linux. One that has just ended is left out. */
export function processTree(pid: number): RunningProcess[] {
  try {
    const status = readFileSync(`/proc/${pid}/status`, 'utf8');
    const field = (name: string): string => new RegExp(`^${name}:\\s+(\\S+)`, 'm').exec(status)?.[1] ?? '';
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean).map(Number);
    return [{ pid, name: field('Name'), mebibytes: Number(field('RssAnon')) / 1024 }, ...children.flatMap(processTree)];
  } catch {
    return [];
  }
}

/** For a controller that would wait for its endless renders if it were asked to stop. */
export function killTree(root: number): void {
  for (const { pid } of processTree(root)) {
    try {
      process.kill(pid, 'SIGKILL');
    } catch {
      // It ended just now.
    }
  }
}
