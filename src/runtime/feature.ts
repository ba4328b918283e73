import type { Command } from 'commander';
import type { Log } from '../base/log.ts';
import type { KubeApi } from '../clients/kube/api.ts';
import type { Cluster } from '../clients/kube/cluster.ts';
import type { Services } from '../clients/services.ts';
import type { Config } from '../model/api/config.ts';
import type { KindDefinition } from '../model/api/crd.ts';
import type { KubeObject } from '../model/api/objects.ts';
import type { Tree } from '../model/edit/tree.ts';
import type { Runtime } from './runtime.ts';

export interface PolicyRule {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
  resourceNames?: string[];
}

export interface Imported {
  /** Landfall's resources, ready to apply. */
  objects: KubeObject[];
  /** Each field that could not be carried over. */
  dropped: { field: string; why: string }[];
  /** Why nothing of the object is that tool's. It is said of an object that was named, and not of one that was found. */
  passedOver?: string;
}

/** All that `landfall import` was given. */
export interface ImportInput {
  services: Services;
  /** Each file that was named, and stdin. */
  files: { name: string; text: string }[];
  /** Each folder that was named, as a path in its repository. `name` is how the user spelled it. */
  folders: { name: string; tree: Tree; path: string }[];
  /** Set where the cluster is read in their place. Without a namespace, it is all of them. */
  live?: { cluster: Cluster; namespace?: string };
}

/** `from` names the object or the file that each dropped field is in. */
export interface ImportedTogether {
  objects: KubeObject[];
  /** Whether it has made use of an object that was given. */
  hasRead?(object: KubeObject): boolean;
  dropped: (Imported['dropped'][number] & { from: string })[];
}

/** Turns one kind of another tool's resource into Landfall's. */
export interface Importer {
  group: string;
  kind: string;
  /** The kind is not the tool's own, as a Deployment is not. An object that is passed over is then no input at all. */
  isCommonKind?: boolean;
  /** `all` holds every document that was given, for a kind that refers to others. */
  convert(object: KubeObject & Record<string, unknown>, all: readonly KubeObject[]): Imported;
}

/** The flags of `landfall controller` that belong to no feature. */
export interface ControllerFlags {
  /** Serve this namespace alone. */
  namespace?: string;
  leaderElect?: boolean;
  leaseNamespace?: string;
  leaseDuration?: string;
  logLevel: string;
}

/** What the controller is about to be started with. */
export interface Launch<Flags> {
  api: KubeApi;
  log: Log;
  config: Config;
  flags: Flags;
}

/**
 * All that Landfall knows of one feature, or of one format of another tool. `crds`, `import` and
 * `controller --help` load every descriptor, so each imports its work only when that is asked for.
 */
export interface Feature<Flags extends object = object> {
  /** What switches it on: `--enable NAME` or `--compat NAME`. Absent: it always runs. */
  switch?: { flag: 'enable' | 'compat'; name: string };
  /** The rights that it needs, and no more. */
  rules?: PolicyRule[];
  /** Declares its flags of `landfall controller`. `Flags` is what they parse to. */
  addFlags?(command: Command): void;
  /** Those of its flags that are refused without its switch. */
  flagsNeedingSwitch?: string[];
  /** Landfall's own kinds, which are always installed. */
  kinds?(): Promise<KindDefinition[]>;
  /** Another tool's CRDs, which are installed only with the switch. */
  foreignCrds?(): Promise<unknown[]>;
  /** For `landfall import`. */
  importers?(): Promise<Importer[]>;
  /** The same, for a format that is spread over objects and files. Nothing where the input has none of it. */
  importTogether?(input: ImportInput): Promise<ImportedTogether | undefined>;
  /** What `import --from` calls a format that has no switch. */
  toolName?: string;
  /** Gives the configuration and flags to start with, where it has settings from elsewhere. */
  configure?(launch: Launch<Flags>): Promise<Launch<Flags>>;
  /** Runs on every replica, without waiting to lead, and writes nothing: a server, say. */
  serve?(runtime: Runtime, flags: Flags): Promise<void>;
  /** Runs on the leader before any feature starts: to add a gate, an observer or a puller. */
  setUp?(runtime: Runtime, flags: Flags): Promise<void>;
  /** Starts its reconcilers, on the leader. */
  start?(runtime: Runtime, flags: Flags): Promise<void>;
}

export const reads = ['get', 'list', 'watch'];

export function rule(group: string, resources: string[], verbs: string[]): PolicyRule {
  return { apiGroups: [group], resources, verbs };
}
