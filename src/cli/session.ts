import { setMaxListeners } from 'node:events';
import { createReadStream } from 'node:fs';
import { invalidArgument, messageOf } from '../base/problem.ts';
import { oneLine } from '../base/text.ts';
import { KubeApi } from '../clients/kube/api.ts';
import { loadConnection } from '../clients/kube/kubeconfig.ts';
import { createServices, type Services } from '../clients/services.ts';
import type { Config } from '../model/api/config.ts';
import { parseSelector, withMatchLabels } from '../model/api/selector.ts';
import { checkTargetSpec, type TargetRef, type TargetSpec } from '../model/api/target.ts';
import type { ClusterOptions } from './define.ts';

export interface Session {
  api: KubeApi;
  services: Services;
  namespace: string;
  /** The namespace to list in: `undefined` with `-A`. */
  scope: string | undefined;
}

/** A file, or stdin for `-`. */
export async function readInput(path: string): Promise<Buffer> {
  const { readToLimit } = await import('../model/api/documents.ts');
  return readToLimit(path === '-' ? process.stdin : createReadStream(path)).catch((error: unknown) => {
    throw invalidArgument(`${path} cannot be read: ${messageOf(error)}.`, 'Check the path.');
  });
}

/** The documents of a YAML or JSON file, or of stdin for `-`, with a List opened up. */
export async function readDocuments(path: string): Promise<unknown[]> {
  return (await import('../model/api/documents.ts')).parseDocuments(await readInput(path), path);
}

export async function loadConfig(path: string | undefined): Promise<Config> {
  if (!path) return {};
  const [{ configSchema }, { validate }] = await Promise.all([
    import('../model/api/config.ts'),
    import('../model/api/fields.ts'),
  ]);
  const [document = {}] = await readDocuments(path);
  return validate(configSchema, document, path);
}

/** Connects as the person who runs the command. */
export async function openSession(flags: ClusterOptions): Promise<Session> {
  const connection = await loadConnection(flags);
  const services = createServices({ actor: 'person', config: await loadConfig(flags.config) });
  const namespace = flags.namespace ?? connection.namespace;
  const api = new KubeApi(connection);
  api.onWarning((text) => process.stderr.write(`Warning: ${text}\n`));
  return { api, services, namespace, scope: flags.allNamespaces ? undefined : namespace };
}

export function parseTarget(argument: string): TargetRef {
  const [, kind, name] = /^([A-Za-z][A-Za-z0-9.-]*)\/([a-z0-9](?:[a-z0-9.-]*[a-z0-9])?)$/.exec(argument) ?? [];
  if (!kind || !name)
    throw invalidArgument(`"${argument}" is not KIND/NAME.`, 'Name the target first, like deploy/api.');
  return { kind, name };
}

export interface GroupOptions {
  selector?: string;
  kind?: string;
}

/** The group that `-l` and `--kind` name, if they name one. */
export function parseGroup({ selector, kind }: GroupOptions): TargetSpec | undefined {
  if (kind !== undefined && selector === undefined)
    throw invalidArgument(
      '--kind narrows a group, and there is no -l.',
      'Add -l SELECTOR, or name one object, like deploy/api.',
    );
  if (selector === undefined) return undefined;
  // An unset variable in a script must not turn into every workload, or every kind.
  if (selector.trim() === '')
    throw invalidArgument('-l is empty.', 'Name the labels that the members have, like -l app=shop.');
  if (kind !== undefined && !/^[A-Za-z][A-Za-z0-9.-]*$/.test(kind))
    throw invalidArgument(`--kind takes one kind, not "${oneLine(kind, 100)}".`, 'Write it like --kind deployment.');
  const target = { kind, selector: withMatchLabels(parseSelector(selector)) };
  checkTargetSpec(target);
  return target;
}

/** Aborts at the first Ctrl-C or TERM. A second one ends the process at once. */
export function onInterrupt(notice?: string): AbortSignal {
  const controller = new AbortController();
  // A command may run many rollouts at once, and each listens.
  setMaxListeners(0, controller.signal);
  for (const name of ['SIGINT', 'SIGTERM'] as const) {
    process.on(name, () => {
      if (controller.signal.aborted) process.exit(130);
      if (notice) setTimeout(() => process.stderr.write(`${notice}\n`), 1000).unref();
      controller.abort();
    });
  }
  return controller.signal;
}
