import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { until } from '../../sandbox/exec.ts';
import { underChartLimit } from '../../sandbox/hostile/limit.ts';
import { pathWithTools } from '../../sandbox/tools/install.ts';

export const cliPath = fileURLToPath(new URL('../../dist/landfall.js', import.meta.url));

/** Nothing of the machine's: no home, no proxy, no cloud login, and no address but loopback. */
export const sealedEnv = {
  PATH: pathWithTools(),
  HOME: '/nonexistent',
  NODE_OPTIONS: `--import=${new URL('loopback-only.mjs', import.meta.url)}`,
  AWS_EC2_METADATA_DISABLED: 'true',
  METADATA_SERVER_DETECTION: 'none',
};

/** The memory that the chart gives the controller. */
export const limitedEnv = {
  ...underChartLimit.env,
  NODE_OPTIONS: `${sealedEnv.NODE_OPTIONS} ${underChartLimit.nodeFlags}`,
};

/** Starts the built CLI, or `program`. `done` gives its exit code and output, with stdout parsed as `json`. */
export function startCli(args: string[], { env = {}, input = '', cwd = undefined, program = undefined } = {}) {
  const [command, ...before] = program ? [program] : [process.env.LANDFALL_NODE ?? process.execPath, cliPath];
  const child = spawn(command, [...before, ...args], {
    cwd,
    env: { ...sealedEnv, ...env },
  });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text;
    });
  }
  child.stdin.on('error', () => undefined).end(input);
  const done = new Promise((resolve) => {
    child.on('close', (code) =>
      resolve({
        code,
        ...output,
        get json() {
          return JSON.parse(output.stdout);
        },
      }),
    );
  });
  return {
    output,
    done,
    pid: child.pid,
    /** Resolves once stderr holds the text. */
    async says(text: string | RegExp) {
      const said = () => (typeof text === 'string' ? output.stderr.includes(text) : text.test(output.stderr));
      await until(`"${text}"`, () => said() || child.exitCode !== null);
      if (!said()) throw new Error(`It ended without saying "${text}":\n${output.stderr}${output.stdout}`);
    },
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return done;
    },
  };
}

export const runCli = (args: string[], options = {}) => startCli(args, options).done;
