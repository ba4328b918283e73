import { spawn } from 'node:child_process';
import { second } from '../../../base/duration.ts';
import { parseJson } from '../../../base/json.ts';
import { codeOf, readBody } from '../../http/client.ts';
import { fieldOf } from '../go-json.ts';
import { type Credential, parseUserAndPassword } from '../login.ts';

const largestOutput = 2 ** 20;

type Ended = { code: number | null; output: string };

/** Runs a program with no shell. What it prints may be a secret, so no error ever repeats it. */
async function run(program: string, args: string[], input: string, limitMs: number): Promise<Ended> {
  const child = spawn(program, args, { stdio: ['pipe', 'pipe', 'ignore'] });
  child.stdin.on('error', () => undefined).end(input);
  let timer: NodeJS.Timeout | undefined;
  const ended = new Promise<number | null>((resolve, reject) => {
    child.on('close', resolve);
    child.on('error', (error) => {
      const code = codeOf(error) ?? '';
      const why = { ENOENT: 'it or its interpreter was not found', EACCES: 'it is not executable' }[code];
      reject(new Error(`${program} cannot be run: ${why ?? code}`));
    });
    timer = setTimeout(() => reject(new Error(`${program} did not end within ${limitMs / second}s`)), limitMs);
  });
  try {
    const [code, output] = await Promise.all([ended, readBody(child.stdout, largestOutput)]);
    return { code, output: output.toString() };
  } finally {
    clearTimeout(timer);
    if (child.pid) child.kill('SIGKILL');
    child.stdout.destroy();
  }
}

const failed = (program: string, code: number | null): Error =>
  new Error(`${program} ${code === null ? 'was killed' : `exited with ${code}`}`);

export async function runScript(path: string): Promise<Credential> {
  const { code, output } = await run(path, [], '', 10 * second);
  if (code !== 0) throw failed(path, code);
  return parseUserAndPassword(output);
}

/** Speaks Docker's credential helper protocol. `undefined` when the helper has nothing for that registry. */
export async function runHelper(helper: string, registry: string): Promise<Credential | undefined> {
  if (!/^[\w.-]+$/.test(helper)) throw new Error('the name of a credential helper holds no path');
  const program = `docker-credential-${helper}`;
  const server = registry === 'docker.io' ? 'https://index.docker.io/v1/' : registry;
  // A keychain may ask its owner first.
  const { code, output } = await run(program, ['get'], server, 30 * second);
  if (code !== 0 && /credentials not found/i.test(output)) return undefined;
  if (code !== 0) throw failed(program, code);
  const [username, secret] = ['Username', 'Secret'].map((field) => fieldOf(parseJson(output), field));
  if (typeof username !== 'string' || typeof secret !== 'string')
    throw new Error(`${program} printed no Username and Secret`);
  if (!secret) return undefined;
  return { username, password: secret, ...(username === '<token>' && { refreshToken: secret }) };
}
