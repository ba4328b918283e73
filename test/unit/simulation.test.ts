import { execFile } from 'node:child_process';
import { expect, test } from 'vitest';

/** In a process of its own, as a history takes over the clock. A violation makes it exit 1. */
function simulate(...flags: string[]): Promise<{ failed: boolean; output: string }> {
  return new Promise((resolve) =>
    execFile(process.execPath, ['simulation/launch.mjs', ...flags], (error, stdout, stderr) =>
      resolve({ failed: error !== null, output: stdout + stderr }),
    ),
  );
}

test('the first histories keep every invariant', { timeout: 300_000 }, async () => {
  const { failed, output } = await simulate('--histories', '120', '--workers', '1');
  expect(failed, output.slice(Math.max(0, output.indexOf('first seed')))).toBe(false);
  // A world in which nothing is written would keep them too.
  const ofRollouts = ['Verified', 'RolledBack CrashLooping', 'Waiting Overridden', 'live, going back'];
  const ofReleases = [
    'Blocked BeforeFailed',
    'CheckFailed',
    'Unconfirmed CheckInconclusive',
    'Waiting AwaitingUpstream',
    'Waiting IncompleteRelease',
    'ProofWithdrawn',
    'first stage, rollback',
    'later stage, forward',
    'after patchJob',
    'S10 a write before verifiedFor has passed',
  ];
  for (const reached of [...ofRollouts, ...ofReleases]) expect(output).toContain(reached);
});

test('each history that once showed a fault keeps every invariant', { timeout: 300_000 }, async () => {
  const { output } = await simulate('--replay', 'test/fixtures/histories');
  expect(output).toMatch(/^0 of [1-9][0-9]+ histories had a violation/);
});

test('a seed always gives the same history', async () => {
  const tell = () => simulate('--seed', '3', '--whole', '--verbose');
  const [first, second] = await Promise.all([tell(), tell()]);
  expect(first.output).toContain('Landfall');
  expect(second.output).toBe(first.output);
});
