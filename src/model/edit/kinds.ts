import { isRecord, valueAt } from '../../base/json.ts';
import { textOf } from './values.ts';

/** What kind of thing a document is, as far as its images go. */

export const isObject = (document: unknown): boolean =>
  isRecord(document) && typeof document.kind === 'string' && typeof document.apiVersion === 'string';

const groupOf = (document: unknown): string =>
  textOf(valueAt(document, ['apiVersion']))
    .split('/')
    .slice(0, -1)
    .join('/');

function isKind(document: unknown, kind: string, group: RegExp): boolean {
  return valueAt(document, ['kind']) === kind && group.test(groupOf(document));
}

export const isFluxRelease = (document: unknown): boolean =>
  isObject(document) && valueAt(document, ['kind']) === 'HelmRelease';
export const fluxValues = ['spec', 'values'];

export const isFluxKustomization = (document: unknown): boolean => isKind(document, 'Kustomization', /\bfluxcd\.io$/);
export const isApplication = (document: unknown): boolean => isKind(document, 'Application', /^argoproj\.io$/);

/** It runs no image itself, and says how other objects are made. */
export const isDeployer = (document: unknown): boolean =>
  isFluxRelease(document) || isFluxKustomization(document) || isApplication(document);

/** Groups whose objects watch, build, scan, permit, pull or rewrite an image, and run none. */
const describingGroups = [
  /^image\.toolkit\.fluxcd\.io$|^argocd-image-updater\.argoproj\.io$|^kargo\.akuity\.io$/,
  /(^|\.)(kyverno\.io|gatekeeper\.sh|sigstore\.dev|kubewarden\.io)$|^admissionregistration\.k8s\.io$/,
  /^(skaffold|kpack\.io|shipwright\.io|(build|image)\.openshift\.io|kbld\.k14s\.io)$/,
  /^(aquasecurity\.github\.io|kubefledged\.io|eraser\.sh|caching\.internal\.knative\.dev)$/,
];
const describingKinds =
  /^(ImageRollout|ImagePull|NodeImageSet|RolloutPolicy|ImagePullJob|ImageListPullJob|NodeImage|ConfigMap|Secret|CustomResourceDefinition)$/;

/** Whether an object names images only to say something about them. */
export function onlyDescribesImages(document: unknown): boolean {
  if (!isObject(document)) return false;
  const group = groupOf(document);
  return describingKinds.test(String(valueAt(document, ['kind']))) || describingGroups.some((one) => one.test(group));
}

/** SOPS checks all values against one code, so any edit would keep the file from being decrypted. */
export function isSealed(document: unknown): boolean {
  const sops = valueAt(document, ['sops']);
  return Boolean(valueAt(sops, ['mac'])) && !valueAt(sops, ['mac_only_encrypted']);
}
