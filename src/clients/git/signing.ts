import { chmod, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Refusal } from '../../base/problem.ts';
import { missingIn } from '../../base/programs.ts';
import type { Clone, GitSettings } from './clone.ts';
import { wordsOf } from './errors.ts';
import { runProgram } from './exec.ts';
import { discard, scratchFolder } from './scratch.ts';
import type { Signing } from './types.ts';

export function signingFailed(stderr: string): Refusal {
  const cause = `The commit could not be signed: ${wordsOf(stderr)}`;
  const fix = 'Give an SSH or armored OpenPGP private key that has no passphrase.';
  return missingIn(stderr) ?? new Refusal({ reason: 'SigningFailed', cause, fix });
}

function using(format: string, key: string): Record<string, string> {
  return { 'gpg.format': format, 'user.signingKey': key };
}

async function withOpenPgpKey<T>(
  key: string,
  passphrase: string | undefined,
  work: (settings: GitSettings) => Promise<T>,
): Promise<T> {
  const home = scratchFolder();
  const env = { PATH: process.env.PATH, GNUPGHOME: home, LC_ALL: 'C' };
  try {
    if (passphrase !== undefined) {
      const file = join(home, 'passphrase');
      await writeFile(file, passphrase, { mode: 0o600 });
      await writeFile(join(home, 'gpg.conf'), `batch\npinentry-mode loopback\npassphrase-file ${file}\n`);
    }
    const imported = await runProgram('gpg', ['--batch', '--status-fd=1', '--import'], { env, input: key });
    const id = /IMPORT_OK [0-9]+ ([0-9A-F]+)/.exec(imported.stdout)?.[1];
    if (!imported.ok || !id) throw signingFailed(imported.stderr);
    return await work({ config: using('openpgp', id), env: { GNUPGHOME: home } });
  } finally {
    await runProgram('gpgconf', ['--kill', 'gpg-agent'], { env }).catch(() => undefined);
    await discard(home);
  }
}

/** ssh-keygen takes a passphrase from a program, or else on its command line, where others could read it. */
async function answering(clone: Clone, passphrase: string): Promise<NodeJS.ProcessEnv> {
  const program = clone.keep(`askpass-${crypto.randomUUID()}`, '#!/bin/sh\nprintf "%s\\n" "$LANDFALL_PASSPHRASE"');
  await chmod(program, 0o700);
  return { SSH_ASKPASS: program, SSH_ASKPASS_REQUIRE: 'force', LANDFALL_PASSPHRASE: passphrase };
}

/** Sets git up to sign. With no key given, a person's own configuration names it. */
export async function withSigner<T>(
  clone: Clone,
  signing: Signing | undefined,
  work: (settings: GitSettings) => Promise<T>,
): Promise<T> {
  if (!signing) return work({});
  if ('format' in signing) {
    const { GNUPGHOME, HOME } = process.env;
    return work({ config: using(signing.format, signing.key), env: { GNUPGHOME, HOME } });
  }
  const { privateKey, passphrase } = signing;
  if (privateKey.includes('BEGIN PGP')) return withOpenPgpKey(privateKey, passphrase, work);
  const env = passphrase === undefined ? {} : await answering(clone, passphrase);
  const path = clone.keep(`signing-${crypto.randomUUID()}`, privateKey);
  try {
    return await work({ config: using('ssh', path), env });
  } finally {
    if (env.SSH_ASKPASS) await discard(env.SSH_ASKPASS);
    await discard(path);
  }
}
