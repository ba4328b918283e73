import type { Problem } from '../base/problem.ts';
import {
  type Application,
  applications,
  isInGit,
  isNoBranch,
  sourcesOf,
  withoutEmpties,
} from '../clients/argocd/application.ts';
import { fluxTitle } from '../model/api/flux.ts';
import { followAnnotation } from '../model/api/follow.ts';
import type { GitSpec } from '../model/api/git.ts';
import type { RolloutTemplate } from '../model/api/rollout-policy.ts';
import { isWaived } from '../model/api/waivers.ts';
import { branchLinks } from '../model/edit/flux-repository.ts';
import { annotateCommand, invalidSetting, titleOf } from '../model/follow/annotations.ts';
import { coveringDeployers, type Deployers } from './deployers.ts';
import { isDeployer, type Subject } from './kinds.ts';

/** Where an object's images are written: to the live object, or where its deployer reads them. */

export interface Destination {
  git?: GitSpec;
  /** The deployer that names the repository. */
  origin?: string;
  problem?: Problem;
}

/** Settings such as a login or an author are for the objects that are in Git. A review is not passed over. */
function live({ git }: RolloutTemplate, subject: Subject): Destination {
  if (!git?.pullRequest && !git?.pushBranch) return {};
  const cause = `The settings ask for a review in Git, and no repository is known to deploy ${titleOf(subject)}.`;
  return {
    problem: invalidSetting(
      cause,
      'Name it in git.repository of a RolloutPolicy, or keep that setting from this object.',
    ),
  };
}

function followDeployerInstead(subject: Subject, deployers: Deployers, why: string): Destination {
  const [deployer] = coveringDeployers(deployers);
  const value = subject.object.metadata.annotations?.[followAnnotation] ?? 'minor';
  const removal =
    followAnnotation in (subject.object.metadata.annotations ?? {})
      ? ` && ${annotateCommand(subject, [followAnnotation, null])}`
      : '';
  const fix = deployer
    ? `Have that follow in its place: ${annotateCommand(deployer, [followAnnotation, value])}${removal}`
    : 'In a RolloutPolicy, name the files with git.repository and git.path, or set forceLive.';
  const cause = `${deployers.marked?.title} deploys ${titleOf(subject)}, and ${why}.`;
  return { problem: { reason: 'WriteWouldBeReverted', cause, fix } };
}

/** Why the files alone do not say what an Application deploys. */
function beyondFiles(application: Application): string | undefined {
  const [source, another] = sourcesOf(application);
  if (!source || another || !isInGit(source)) return 'has no single source in Git';
  if (isNoBranch(source.targetRevision)) return 'follows no branch';
  const { values, valuesObject, parameters, fileParameters } = source.helm ?? {};
  const { images, patches, components, namePrefix, nameSuffix } = source.kustomize ?? {};
  const settings = [
    values,
    valuesObject,
    parameters,
    fileParameters,
    images,
    patches,
    components,
    namePrefix,
    nameSuffix,
  ];
  return source.plugin || settings.some(withoutEmpties) ? 'lays settings of its own over the files' : undefined;
}

function filesOf(application: Application): GitSpec {
  const [{ repoURL, targetRevision = '', path = '.', helm } = { repoURL: '' }] = sourcesOf(application);
  const branch = targetRevision.replace(/^refs\/heads\//, '').replace(/^HEAD$/, '') || undefined;
  const isChart = helm !== undefined || application.status?.sourceType === 'Helm';
  const releaseName = helm?.releaseName || application.metadata.name;
  const valuesFiles = helm?.valueFiles?.length ? helm.valueFiles : undefined;
  // The workload's namespace is not to read a login that is in the URL.
  const repository = repoURL.replace(/^(https?:\/\/)[^/]*@/i, '$1');
  return { repository, branch, path, helm: isChart ? { releaseName, valuesFiles } : undefined };
}

/** Argo CD's Secrets are for Applications alone, so the login is the template's own. */
function throughApplication(subject: Subject, deployers: Deployers, git: GitSpec | undefined): Destination {
  const { application, marked } = deployers;
  const why = application ? beyondFiles(application) : 'cannot be read from here, or does not list it yet';
  if (why || !application) return followDeployerInstead(subject, deployers, why ?? '');
  const files = filesOf(application);
  return {
    git: { ...files, ...git, helm: (files.helm ?? git?.helm) && { ...files.helm, ...git?.helm } },
    origin: marked?.title,
  };
}

/** The labels are enough to keep the write off the live object. The rollout says what else it lacks. */
function throughFlux(subject: Subject, deployers: Deployers, git: GitSpec | undefined): Destination {
  const { chain, marked } = deployers;
  const [link] = branchLinks(chain);
  const isAllRead = chain.length > 0 && chain.every(({ deployer, source }) => source || !deployer.spec.sourceRef);
  if (!link && isAllRead) return followDeployerInstead(subject, deployers, 'no branch leads to it');
  return { git: git ?? {}, origin: link ? fluxTitle(link.source) : marked?.title };
}

export function destinationOf(subject: Subject, deployers: Deployers, template: RolloutTemplate): Destination {
  const { resource, object } = subject;
  const { git } = template;
  if (git?.repository) return { git };
  if (isWaived(template, 'Owner')) return live(template, subject);
  if (resource === applications) {
    const isFromGit = sourcesOf(object as Application).some(isInGit);
    return isFromGit ? { git: git ?? {}, origin: "the Application's source" } : live(template, subject);
  }
  if (deployers.marked?.tool === 'Argo CD') return throughApplication(subject, deployers, git);
  if (!isDeployer(resource)) return deployers.marked ? throughFlux(subject, deployers, git) : live(template, subject);
  // As a target, a HelmRelease or a Kustomization finds its own branch.
  const mayBeInGit = resource.kind === 'Kustomization' || deployers.marked !== undefined;
  return mayBeInGit ? { git } : live(template, subject);
}
