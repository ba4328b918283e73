import type { Problem } from '../base/problem.ts';
import type { Remote } from '../clients/git/types.ts';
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

export interface RenderContext {
  /** Without it nothing is fetched, and what needs a remote chart or base cannot be rendered. */
  services?: Services;
  /** The login for a Helm repository (`https://…`) or a registry of charts (`oci://…`). */
  loginFor?(url: string): Promise<{ username: string; password: string } | undefined>;
  /** The credentials for a remote base's repository. Default: none, or a person's own. */
  remoteFor?(url: string): Promise<Remote | undefined>;
}

/** An image in rendered output. */
export interface RenderedImage {
  /** The same before and after an edit. */
  id: string;
  object: ObjectName & { namespace?: string };
  /** Absent for an image field outside a pod template, as in a custom resource. */
  container?: string;
  image: string;
  /** It belongs to a chart's test, which no deployer runs unasked. */
  isTest?: boolean;
}

export interface Rendered {
  objects: Values[];
  images: RenderedImage[];
}

/** `repository` is `https://…` or `oci://…`, and `version` may be a range. */
export type RemoteChart = { repository: string; name: string; version?: string };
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
  mentioned: Setting['path'][];
  /** Renders with these values set above all others. */
  render(settings: readonly Setting[]): Promise<Rendered>;
  /** Renders with them set where they will be written, so that whatever hides them shows. */
  renderWritten(settings: readonly Setting[]): Promise<Rendered>;
}

export interface ValuesPlan {
  /** Only those that change. */
  settings: Setting[];
  warnings: Problem[];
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
  images: WantedImage[];
  target?: ObjectName;
}

export interface FilesPlan {
  /** Empty when the files yield the images already. */
  files: ChangedFile[];
  edits: FileEdit[];
  /** What rendered the edit, if anything did. */
  provedBy?: 'helm' | 'kustomize';
  warnings: Problem[];
}
