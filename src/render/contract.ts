import type { Path } from '../base/json.ts';
import type { Problem } from '../base/problem.ts';
import type { FluxRoute } from '../clients/flux/route.ts';
import type { Remote } from '../clients/git/types.ts';
import type { Capabilities } from '../clients/kube/capabilities.ts';
import type { ChartLogin } from '../clients/registry/login.ts';
import type { Services } from '../clients/services.ts';
import type { GitSpec } from '../model/api/git.ts';
import type { ChangedFile, Tree } from '../model/edit/tree.ts';
import type { FileEdit, ObjectName, Setting, WantedImage } from '../model/edit/wanted.ts';

export type Values = Record<string, unknown>;

export interface TreeFolder {
  tree: Tree;
  /** From the tree's root. */
  folder: string;
}

export type { ChartLogin };

export interface RenderContext {
  /** Without it nothing is fetched, and what needs a remote chart or base cannot be rendered. */
  services?: Services;
  /** The login for a Helm repository (`https://…`) or a registry of charts (`oci://…`). */
  loginFor?(url: string): Promise<ChartLogin | undefined>;
  /** The credentials for a remote base's repository. Default: none, or a person's own. */
  remoteFor?(url: string): Promise<Remote | undefined>;
  /** The version of a HelmRelease's chart that Flux has. Default: the newest that its range admits. */
  chartVersionOf?(release: ObjectName): string | undefined;
  /** Those of the cluster that is deployed to. Asked only for a chart that reads them. Default: Helm's own. */
  capabilities?(): Promise<Capabilities | undefined>;
}

/** An image in rendered output. */
export interface RenderedImage {
  /** The same before and after an edit. */
  id: string;
  object: ObjectName;
  /** The field, in the object. */
  path: Path;
  /** Absent for an image field outside a pod template, as in a custom resource. */
  container?: string;
  image: string;
  /** Its object has the annotation of a Helm hook. */
  isHook?: boolean;
  /** It belongs to a chart's test, which no deployer runs unasked. */
  isTest?: boolean;
  /** Why it was only read from a deployer's settings, or rendered without all of them. */
  unproved?: Pick<Problem, 'cause' | 'fix'>;
  /** The HelmReleases, Flux Kustomizations and Applications that it comes through, innermost first. */
  deployedBy?: ObjectName[];
  /** The id of the release whose values set it. */
  release?: string;
}

/** A chart that a HelmRelease or an Application installs. */
export interface Release {
  id: string;
  object: Values;
  /** Those that it is given, merged. */
  values: Values;
  /** Where the object has, or would have, values of its own. */
  inlinePath: Path;
  /** Those of the repository, weakest first. */
  valuesFiles: string[];
  /** Absent where the chart was not rendered. */
  subject?: HelmSubject;
  /** It was rendered without some of its values, such as those of a Secret. */
  isIncomplete?: boolean;
  whyNotRendered?: Pick<Problem, 'cause' | 'fix'>;
}

/** An image that an edit changes. */
export interface ImageMove extends Pick<RenderedImage, 'object' | 'container' | 'path' | 'isTest' | 'deployedBy'> {
  from: string;
  to: string;
  /** It is not one of the wanted images, and shares a value with one. */
  isUnasked?: boolean;
  /** Set where that is not the environment that was named. */
  environment?: string;
}

/** What a render shows of an edit. */
export interface Proof {
  moves: ImageMove[];
  warnings: Problem[];
  /** It also changes an object that only describes an image, such as a policy. */
  changesDescriptions?: boolean;
}

export interface Rendered {
  objects: Values[];
  images: RenderedImage[];
  releases?: Release[];
  /** ConfigMaps and Secrets that a deployer reads its settings from. */
  settings?: Values[];
  /** Objects as they were before a deployer filled their variables in. */
  withVariables?: Values[];
}

/** `repository` is `https://…` or `oci://…`, and `version` may be a range. */
export interface RemoteChart {
  repository: string;
  name: string;
  version?: string;
  /** A deployer stays on the version that it has, until it next looks for a newer one in the range. */
  deployedVersion?: string;
}
export type ChartSource = { folder: string } | RemoteChart;

export interface HelmOptions {
  releaseName?: string;
  namespace?: string;
  /** Weakest first: the contents of values files, then inline values. `readValues` reads a file. */
  values?: Values[];
  /** As `--set`, or `--set-string` with `forceString`. Commas are escaped as Argo CD does it. */
  parameters?: { name: string; value: string; forceString?: boolean }[];
  kubeVersion?: string;
  apiVersions?: string[];
  skipSchemaValidation?: boolean;
}

/** A chart with all that configures it, as value discovery sees it. */
export interface HelmSubject {
  /** All values, merged, with the defaults of the chart and its subcharts. */
  values: Values;
  /** Equal for equal charts. What was discovered is remembered by it. */
  key: string;
  /** Paths that the templates read, which may have no default. */
  mentioned: Path[];
  mentionedInComponents: Path[];
  /** Renders with these values set above all others. */
  render(settings: readonly Setting[]): Promise<Rendered>;
  /** The same, for values that are only there to be traced. */
  renderMarkers(settings: readonly Setting[]): Promise<Rendered>;
  /** Renders with them set where they will be written, so that whatever hides them shows. */
  renderWritten(settings: readonly Setting[]): Promise<Rendered>;
}

export interface ValuesPlan extends Proof {
  /** Only those that change. */
  settings: Setting[];
}

export interface KustomizeOptions {
  /** As `kustomize edit set image` takes them: `[old=]name[:tag][@digest]`. */
  images?: string[];
  /** Fields laid over the kustomization's own, such as `namePrefix`, `namespace`, `components` and `patches`. */
  overrides?: Values;
}

export interface FilesRequest {
  /** A folder or file, from the tree's root. A folder is a kustomization, a chart, or plain manifests. */
  path: string;
  /** The file to edit: from `path`, or from the root with a leading `/`. A chart's values file may be new. */
  file?: string;
  /** As in a rollout's `git.helm`. `values` are inline values, above the files. */
  helm?: GitSpec['helm'] & { values?: Values };
  images: readonly WantedImage[];
  /** With it, the edit is for the one environment that runs this object. */
  target?: RolloutTarget;
  /** The caller renders what the folder's deployer lays over it, so deployers in the files are left out of the plan. */
  hasOwnDeployer?: boolean;
}

export interface RolloutTarget extends ObjectName {
  /** The HelmRelease, Flux Kustomization or Application that its labels name. */
  deployers?: ObjectName[];
  /** Paths of other environments that may move with it. */
  sharedWith?: string[];
  /** Its Flux Kustomization, as the cluster has it, puts what it applies into the target's namespace. */
  hasNamespaceFromDeployer?: boolean;
  /** The branch that is written to. */
  branch?: string;
}

export interface FilesPlan extends Proof {
  /** Empty when the files yield the images already. */
  files: ChangedFile[];
  edits: FileEdit[];
  /** What rendered the edit. Absent if any of it is not proved, or there was nothing to render. */
  provedBy?: 'helm' | 'kustomize';
  /** Files in the named folder that name the repository with another version, or with none. */
  leftAlone?: string[];
}

/** What one deployer applies: a kustomization, a chart with its values files, or plain manifests. */
export interface Environment {
  /** A folder or file, from the tree's root. */
  path: string;
  /** For a chart. Weakest first. */
  valuesFiles?: string[];
  /** Only what this one object of `path` deploys. */
  deployer?: ObjectName & { file: string };
  /** It is what these Kustomizations of the cluster deploy, and `path` is the innermost one's. */
  route?: FluxRoute;
}
