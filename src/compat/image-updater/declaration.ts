import { type Problem, type Reason, Refusal, tried } from '../../base/problem.ts';
import type { ManifestTargets, UpdateSettings, Verification, WriteBack } from './resource.ts';

/** Annotations and `ImageUpdater`s say the same things in two ways. Both are read into these types. */

export type DeclaredImageField =
  keyof UpdateSettings | 'imageName' | `helm.${'name' | 'tag' | 'spec'}` | 'imagesVerification';
export type WriteBackField = 'method' | keyof NonNullable<WriteBack['gitConfig']>;

/** Where settings were written, so that a message can speak of them as their author does. */
export interface SettingsOrigin<Field extends string> {
  /** Such as `The annotation web.allow-tags of Application shop`. */
  name(field: Field): string;
  /** How to give fields these values. `null` removes one. */
  change(values: Partial<Record<Field, string | null>>): string;
}

export interface DeclaredImage extends UpdateSettings {
  alias?: string;
  /** `[registry/]repository[:constraint]` */
  imageName: string;
  manifestTargets?: ManifestTargets;
  imagesVerification?: Verification;
  origin: SettingsOrigin<DeclaredImageField>;
}

/** What one source of settings asks for one Application. */
export interface Declaration {
  /** The `ImageUpdater` that selected it, if one did. */
  updater?: string;
  images: DeclaredImage[];
  writeBack: WriteBack;
  origin: SettingsOrigin<WriteBackField>;
  notes: Problem[];
}

export const ignored = (cause: string, fix: string): Problem => ({ reason: 'SettingIgnored', cause, fix });

export function invalid(cause: string, fix: string, reason: Reason = 'InvalidSetting'): Refusal {
  return new Refusal({ reason, cause, fix });
}

/** Runs a check that knows nothing of where its input came from, and says that in its refusal. */
export function checked<T, Field extends string>(origin: SettingsOrigin<Field>, field: Field, check: () => T): T {
  const result = tried(check);
  if (!(result instanceof Refusal)) return result;
  const { reason, cause, fix } = result.problem;
  const located = `${origin.name(field)} cannot be used. ${cause}`;
  throw invalid(located, fix, reason === 'InvalidArgument' ? undefined : reason);
}

/** More are not read. A rollout takes half as many, once repeats are left out. */
export const mostImages = 200;
