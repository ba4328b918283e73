/** Whether the process that had this ID has ended. A restarted container has the ID of the process before it. */
export function hasEnded(pid: number): boolean {
  try {
    return pid === process.pid || !process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}
