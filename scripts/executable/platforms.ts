/** In Go's words, as krew and Kubernetes have them. */
export interface Platform {
  os: string;
  arch: string;
}

/** What a release has. The matrix in .github/workflows/executables.yaml has a runner for each. */
export const platforms: Platform[] = [
  { os: 'linux', arch: 'amd64' },
  { os: 'linux', arch: 'arm64' },
  { os: 'darwin', arch: 'amd64' },
  { os: 'darwin', arch: 'arm64' },
  { os: 'windows', arch: 'amd64' },
];

export const thisPlatform: Platform = {
  os: process.platform === 'win32' ? 'windows' : process.platform,
  arch: process.arch === 'x64' ? 'amd64' : process.arch,
};

export const notices = 'THIRD-PARTY-NOTICES.txt';

export const executableName = ({ os }: Platform): string => (os === 'windows' ? 'landfall.exe' : 'landfall');

/** With no version in it, so that `releases/latest/download/` finds it. */
export const archiveName = ({ os, arch }: Platform): string => `landfall-${os}-${arch}.tar.gz`;
