import { shell } from '../../base/shell.ts';
import { formatSelector } from '../api/selector.ts';
import { type TargetSpec, titleOfTarget } from '../api/target.ts';

/** Landfall's own commands that fixes name. */

type Namespace = string | undefined;

export const help = (command?: string): string => shell`landfall ${command} --help`;
export const listRollouts = (): string => 'landfall status -A';
export const listVersions = (repository: string): string => shell`landfall resolve ${repository} --semver '*'`;
export const resolve = (image: string): string => shell`landfall resolve ${image}`;
export const serveAllNamespaces = (): string => 'landfall ui -A';
export const setImage = (path: string, images: string[]): string => shell`landfall set-image ${path} ${images}`;
export const importKruiseJobs = (): string =>
  'kubectl get imagelistpulljob -o yaml | landfall import - | kubectl apply -f -';

/** In every namespace, where there is none. */
export function check(namespace: Namespace): string {
  return shell`landfall check ${namespace ? ['-n', namespace] : ['-A']}`;
}

export function installCrds(compat?: 'kruise' | 'flux'): string {
  return shell`landfall crds ${compat && ['--compat', compat]} | kubectl apply --server-side -f -`;
}

export interface RolloutArguments {
  /** Each is `IMAGE` or `CONTAINER=IMAGE`. */
  images?: string[];
  component?: string;
  path?: string;
  forceLive?: boolean;
  waive?: readonly string[];
}

function targetArguments(target: TargetSpec | string): string[] {
  if (typeof target === 'string') return [target];
  const { kind, selector } = target;
  return selector ? ['-l', formatSelector(selector), ...(kind ? ['--kind', kind] : [])] : [titleOfTarget(target)];
}

/** As text, `target` is `kind/name`. */
export function rollout(namespace: Namespace, target: TargetSpec | string, given: RolloutArguments = {}): string {
  const { images, component, path, forceLive, waive } = given;
  const flag = (name: string, value: string | undefined): string[] => (value ? [name, value] : []);
  const flags = [...flag('--component', component), ...flag('--path', path), ...flag('--waive', waive?.join(','))];
  return shell`landfall rollout ${flag('-n', namespace)} ${targetArguments(target)} ${images} ${flags} ${forceLive ? ['--force-live'] : []}`;
}

export type Steering = 'status' | 'resume' | 'resume --retry' | 'undo' | 'undo --resume';

export function steer(namespace: Namespace, verb: Steering, name: string): string {
  return shell`landfall ${verb.split(' ')} -n ${namespace} ${name}`;
}

export function approve(namespace: string, name: string, digests: string[]): string {
  return shell`landfall approve -n ${namespace} ${name} ${digests}`;
}

export function hotfix(namespace: string, name: string, digests: string[]): string {
  return `${approve(namespace, name, digests)} --hotfix --reason REASON`;
}

export function unfreeze(namespace: string, name: string): string {
  return shell`landfall unfreeze -n ${namespace} ${name}`;
}

/** `namespace` is the controller's own. */
export function steerAll(namespace: string, verb: 'suspend' | 'resume'): string {
  return shell`landfall ${verb} --all -n ${namespace}`;
}

/** With `force`, it leaves the reason for the reader to fill in. */
export function promote(namespace: Namespace, name: string, { force = false } = {}): string {
  return shell`landfall promote -n ${namespace} ${name} ${force ? ['--force', '--reason', 'WHY'] : []}`;
}
