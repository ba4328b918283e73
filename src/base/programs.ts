import { accessSync, constants } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { Refusal } from './problem.ts';

/** The programs that Landfall runs, and what it says when one is not there. */

const sources = {
  helm: 'https://helm.sh/docs/intro/install/',
  kustomize: 'https://kubectl.docs.kubernetes.io/installation/kustomize/',
  git: 'https://git-scm.com/downloads',
  ssh: "it is part of OpenSSH's client",
  'ssh-keygen': "it is part of OpenSSH's client",
  gpg: 'https://gnupg.org/download/',
};

export type ProgramName = keyof typeof sources;

export const installFix = (program: ProgramName): string =>
  `Install ${program} (${sources[program]}), and put it on PATH.`;

export class ProgramMissing extends Refusal {
  constructor(
    readonly program: ProgramName,
    reason: 'ProgramMissing' | 'RenderUnavailable' = 'ProgramMissing',
  ) {
    super({ reason, cause: `${program} is not on PATH.`, fix: installFix(program) });
  }
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** A relative folder in PATH is passed over, as it might be one of the repository's. */
export function pathOf(program: ProgramName): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute);
  const name = process.platform === 'win32' ? `${program}.exe` : program;
  return folders.map((folder) => join(folder, name)).find(isProgram);
}

/** The program that git says it could not start: by itself, through a shell, or on Windows. */
export function missingIn(stderr: string): ProgramMissing | undefined {
  const said =
    /^(?!remote:).*?\b(?:cannot (?:run|spawn) (ssh|ssh-keygen|gpg): No such file|(ssh): (?:command )?not found)/m;
  const [, direct, inShell] = said.exec(stderr) ?? [];
  const program = (direct ?? inShell) as ProgramName | undefined;
  return program && new ProgramMissing(program);
}
