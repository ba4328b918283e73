import { execFile } from 'node:child_process';
import { createServer } from 'node:http';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { listenOnLoopback } from '../../sandbox/exec.ts';
import { mebibytes } from '../../sandbox/hostile/files.ts';
import { limitedEnv } from '../support/cli.ts';

/** The limits on a server's answer, met and passed with the memory that the chart gives the controller. */

const reader = fileURLToPath(new URL('../support/read-as-tenant.ts', import.meta.url));

interface Answer {
  body: Buffer;
  statesLength?: boolean;
}

async function outcomesOf(kind: 'download' | 'forge', answers: Answer[]): Promise<string[]> {
  const server = createServer(({ url = '' }, response) => {
    const { body, statesLength } = answers[Number(url.slice(1))];
    response.writeHead(200, statesLength ? { 'content-length': body.length } : {}).end(body);
  });
  onTestFinished(() => server.close().closeAllConnections());
  const port = await listenOnLoopback(server);
  const args = ['--import=tsx', reader, kind, ...answers.map((_answer, at) => `http://127.0.0.1:${port}/${at}`)];
  const { stdout } = await promisify(execFile)(process.execPath, args, { env: limitedEnv });
  const { outcomes, peakMebibytes } = JSON.parse(stdout);
  // Buffers lie outside the heap, so its cap alone would not show them. The rest of 1 GiB is for child processes.
  expect(peakMebibytes).toBeLessThan(512);
  return outcomes;
}

test('downloads of 64 MiB are read, and one byte more is refused', async () => {
  const over = Buffer.alloc(mebibytes(64) + 1, 'a');
  const answers = [over.subarray(1), over].flatMap((body) => [{ body }, { body, statesLength: true }]);
  const [read, refused] = [`${mebibytes(64)} bytes`, expect.stringMatching(/^RenderUnavailable .*larger than 64 MiB/)];
  expect(await outcomesOf('download', answers)).toEqual([read, read, refused, refused]);
});

test("a forge's answer of 32 MiB is read, and a larger or a denser one is refused", async () => {
  const list = (item: string, count: number, bytes: number): Answer => ({
    body: Buffer.from(`[${`${item},`.repeat(count - 1)}${item}]`.padEnd(bytes)),
  });
  const review = JSON.stringify({ number: 1, title: 'Update the image', body: 'a'.repeat(1000) });
  const answers = [
    list(review, 30_000, mebibytes(32)),
    list('{}', 1_200_000, mebibytes(32)),
    list('{}', 10_000_000, mebibytes(32)),
    list(review, 30_000, mebibytes(32) + 1),
  ];
  expect(await outcomesOf('forge', answers)).toEqual([
    '30000 items',
    '1200000 items',
    expect.stringMatching(/^InputTooLarge The forge's answer/),
    expect.stringMatching(/^GitUnreachable .*larger than 32 MiB/),
  ]);
});
