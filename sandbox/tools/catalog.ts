/** A maker's own release, used where neither conda-forge nor Debian can serve. */
export interface Release {
  url: string;
  /** A file of the maker's that holds the SHA-256 of the download. */
  checksums: string;
  /** The program's path inside the archive, if the download is one. */
  member?: string;
}

export interface Program {
  /** A program on PATH is used only if its version output matches. */
  accepts?: { args: string[]; output: RegExp };
  conda?: string;
  /** Unpacked, not installed, so that nothing starts and nothing on the machine changes. */
  debian?: { package: string; path: string; withLibraries?: boolean };
  release?(os: string, arch: string): Release;
}

const kubernetes = '1.34.3';

function fromKubernetes(name: string, conda: string, accepts: Program['accepts']): Program {
  const release = (os: string, arch: string): Release => {
    const url = `https://dl.k8s.io/release/v${kubernetes}/bin/${os}/${arch}/${name}`;
    return { url, checksums: `${url}.sha256` };
  };
  return { accepts, conda: `${conda}=1.34`, release };
}

const server = { args: ['--version'], output: /v1\.3[4-5]\./ };
const github = (repository: string, tag: string, file: string): string =>
  `https://github.com/${repository}/releases/download/${tag}/${file}`;

function fromContainerd(name: string): Program {
  return {
    debian: { package: 'containerd', path: `usr/bin/${name}` },
    release(os, arch) {
      const url = github('containerd/containerd', 'v1.7.28', `containerd-1.7.28-${os}-${arch}.tar.gz`);
      return { url, checksums: `${url}.sha256sum`, member: `bin/${name}` };
    },
  };
}

function fromCni(name: string): Program {
  return {
    debian: { package: 'containernetworking-plugins', path: `usr/lib/cni/${name}` },
    release(os, arch) {
      const url = github('containernetworking/plugins', 'v1.7.1', `cni-plugins-${os}-${arch}-v1.7.1.tgz`);
      return { url, checksums: `${url}.sha256`, member: `./${name}` };
    },
  };
}

export const programs = {
  'kube-apiserver': fromKubernetes('kube-apiserver', 'kubernetes-server', server),
  'kube-controller-manager': fromKubernetes('kube-controller-manager', 'kubernetes-server', server),
  'kube-scheduler': fromKubernetes('kube-scheduler', 'kubernetes-server', server),
  kubelet: fromKubernetes('kubelet', 'kubernetes-node', server),
  // A cloud SDK's kubectl is a dispatcher, which asks the server for its version before each command.
  kubectl: fromKubernetes('kubectl', 'kubernetes-client', {
    args: ['version', '--client'],
    output: /Client Version: v1\.3[3-5]\.[0-9]+\s/,
  }),
  etcd: {
    conda: 'etcd',
    debian: { package: 'etcd-server', path: 'usr/bin/etcd' },
    release(os, arch) {
      const name = `etcd-v3.5.21-${os}-${arch}`;
      return {
        url: github('etcd-io/etcd', 'v3.5.21', `${name}.tar.gz`),
        checksums: github('etcd-io/etcd', 'v3.5.21', 'SHA256SUMS'),
        member: `${name}/etcd`,
      };
    },
  },
  'docker-registry': {
    debian: { package: 'docker-registry', path: 'usr/bin/docker-registry' },
    release(os, arch) {
      const url = github('distribution/distribution', 'v2.8.3', `registry_2.8.3_${os}_${arch}.tar.gz`);
      return { url, checksums: `${url}.sha256`, member: 'registry' };
    },
  },
  containerd: { ...fromContainerd('containerd'), accepts: { args: ['--version'], output: / v?1\.[67]\./ } },
  'containerd-shim-runc-v2': {
    ...fromContainerd('containerd-shim-runc-v2'),
    accepts: { args: ['-v'], output: /Version: +v?1\.[67]\./ },
  },
  ctr: fromContainerd('ctr'),
  runc: {
    debian: { package: 'runc', path: 'usr/sbin/runc' },
    release: (_os, arch) => ({
      url: github('opencontainers/runc', 'v1.2.6', `runc.${arch}`),
      checksums: github('opencontainers/runc', 'v1.2.6', 'runc.sha256sum'),
    }),
  },
  ptp: fromCni('ptp'),
  'host-local': fromCni('host-local'),
  loopback: fromCni('loopback'),
  /** Goes into images, so it must be the static build; the name keeps another one on PATH from being taken. */
  'busybox-static': { debian: { package: 'busybox-static', path: 'bin/busybox' } },
  helm: {
    accepts: { args: ['version', '--short'], output: /^v4\./ },
    conda: 'kubernetes-helm',
    release(os, arch) {
      const url = `https://get.helm.sh/helm-v4.0.0-${os}-${arch}.tar.gz`;
      return { url, checksums: `${url}.sha256sum`, member: `${os}-${arch}/helm` };
    },
  },
  kustomize: { conda: 'kustomize' },
  cosign: { accepts: { args: ['version'], output: /GitVersion: +v?3\./ }, conda: 'cosign' },
  crane: { conda: 'crane' },
  /** Other programs have this name too. */
  flux: { accepts: { args: ['--version'], output: /^flux version 2\./ }, conda: 'flux' },
  docker: { conda: 'docker-cli' },
  gitea: { conda: 'gitea' },
  git: { conda: 'git' },
  ssh: { conda: 'openssh' },
  'ssh-keygen': { conda: 'openssh' },
  'ssh-keyscan': { conda: 'openssh' },
  gpg: { conda: 'gnupg' },
  gpgconf: { conda: 'gnupg' },
  openssl: { conda: 'openssl' },
  tini: { debian: { package: 'tini', path: 'usr/bin/tini' } },
  chromium: {
    debian: {
      package: 'chromium-headless-shell',
      path: 'usr/lib/chromium/chromium-headless-shell',
      withLibraries: true,
    },
  },
  actionlint: { conda: 'actionlint' },
  prometheus: { debian: { package: 'prometheus', path: 'usr/bin/prometheus' } },
  promtool: { debian: { package: 'prometheus', path: 'usr/bin/promtool' } },
  /** The dialect in which Argo CD runs health checks. */
  'lua5.1': { debian: { package: 'lua5.1', path: 'usr/bin/lua5.1' } },
} satisfies Record<string, Program>;

export type ProgramName = keyof typeof programs;
