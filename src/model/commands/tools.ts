import { shell } from '../../base/shell.ts';
import type { KubeObject } from '../api/objects.ts';

/** The commands of other tools that fixes name. */

type FluxObject = KubeObject & { kind: string };

const fluxNames: Record<string, string[]> = {
  ...{ Kustomization: ['kustomization'], HelmRelease: ['helmrelease'], GitRepository: ['source', 'git'] },
  ...{ OCIRepository: ['source', 'oci'], Bucket: ['source', 'bucket'] },
};

export function fluxResume({ kind, metadata }: FluxObject): string {
  return shell`flux resume ${fluxNames[kind] ?? kind} -n ${metadata.namespace} ${metadata.name}`;
}

export function fluxReconcile({ metadata }: KubeObject, flag: '--force' | '--reset'): string {
  return shell`flux reconcile helmrelease -n ${metadata.namespace} ${metadata.name} ${[flag]}`;
}

export function fluxEvents({ kind, metadata }: FluxObject): string {
  return shell`flux events -n ${metadata.namespace} --for ${kind}/${metadata.name}`;
}

export function argoRollouts(verb: 'promote' | 'get rollout' | 'retry rollout', { metadata }: KubeObject): string {
  return shell`kubectl argo rollouts ${verb.split(' ')} -n ${metadata.namespace} ${metadata.name}`;
}

export function syncApplication({ metadata }: KubeObject): string {
  return shell`argocd app sync ${metadata.namespace}/${metadata.name}`;
}

export const copyImage = (from: string, to: string): string => shell`crane copy ${from} ${to}`;
export const logIn = (registry: string): string => shell`docker login ${registry}`;

/** `repository` holds the signatures, where they are not beside the image. */
function storingIn(repository: string | undefined, command: string): string {
  return repository ? `${shell`COSIGN_REPOSITORY=${repository}`} ${command}` : command;
}

export function signImage(image: string, repository: string | undefined): string {
  return storingIn(repository, shell`cosign sign --key KEY ${image}`);
}

export function signKeyless(image: string, repository: string | undefined): string {
  return storingIn(repository, shell`cosign sign ${image}`);
}

export function attestProvenance(image: string): string {
  return shell`cosign attest --type slsaprovenance1 --predicate FILE ${image}`;
}

export const showOrigin = (): string => 'git remote get-url origin';
export const allowPushOptions = (): string => 'git config receive.advertisePushOptions true';
export const tryGit = (verb: 'push' | 'ls-remote', url: string): string => shell`git ${verb} ${url}`;
export const deleteBranch = (url: string, branch: string): string =>
  shell`git push ${url} --delete ${`refs/heads/${branch}`}`;

export function initSubmodule(root: string, path: string): string {
  return shell`cd ${root} && git submodule update --init --recursive -- ${path}`;
}

export function scanHostKey(host: string, port: string | number | undefined): string {
  return shell`ssh-keyscan ${port ? ['-p', String(port)] : []} ${host}`;
}

export const removeFile = (path: string): string => shell`rm ${path}`;
export const convertToPem = (): string => 'openssl x509 -inform der -in FILE';
