import { invalidArgument, messageOf } from '../../base/problem.ts';
import { FileReader } from '../../clients/registry/logins/files.ts';
import type { Receiver, WebhookSender } from '../../model/api/registry-config.ts';
import { knowsSecret, type WebhookRequest } from './proof.ts';

export interface OpenReceiver extends Pick<Receiver, 'type' | 'hosts'> {
  name: string;
  /** Throws when it cannot tell. */
  admits(delivery: WebhookRequest): Promise<boolean>;
}

/** What Image Updater's `/webhook?type=` calls the senders, where that differs. */
const imageUpdaterTypes = new Map<string, WebhookSender>([
  ['docker.io', 'dockerhub'],
  ['ghcr.io', 'ghcr'],
  ['quay.io', 'quay'],
  ['aliyun-acr', 'aliyun'],
]);

async function secretOf({ secret, secretEnv, secretFile }: Receiver, files: FileReader): Promise<string> {
  const content = secretFile ? await files.read(secretFile, 'fresh') : { text: secret ?? process.env[secretEnv ?? ''] };
  if ('code' in content) throw new Error(`${secretFile} cannot be read (${content.code})`);
  const text = content.text?.trim();
  if (!text) throw new Error(`${secretFile ?? secretEnv ?? 'the setting'} is empty or not set`);
  return text;
}

/** Refuses a receiver that has no secret to check, as every delivery to it would fail. */
export async function openReceiver(receiver: Receiver): Promise<OpenReceiver> {
  const { type, name = type, hosts, oidc, unauthenticated } = receiver;
  if (unauthenticated) return { type, name, hosts, admits: async () => true };
  if (oidc) {
    const checker = new (await import('./oidc.ts')).TokenChecker(oidc);
    return { type, name, hosts, admits: ({ headers }) => checker.accepts(headers.authorization) };
  }
  const files = new FileReader();
  await secretOf(receiver, files).catch((error: unknown) => {
    const cause = `The webhook receiver ${name} has no secret: ${messageOf(error)}.`;
    throw invalidArgument(cause, 'Provide it, or remove the receiver.');
  });
  const admits: OpenReceiver['admits'] = async (delivery) =>
    knowsSecret(type, delivery, await secretOf(receiver, files));
  return { type, name, hosts, admits };
}

/** Those that a request is addressed to. */
export function receiversAt(all: OpenReceiver[], path: string, request: Omit<WebhookRequest, 'body'>): OpenReceiver[] {
  const trimmed = path.replace(/\/$/, '');
  if (trimmed !== '/webhook') return all.filter(({ name }) => trimmed === `/webhooks/${name}`);
  const named = new URLSearchParams(request.query).get('type') ?? String(request.headers['x-registry-type']);
  return all.filter(({ type }) => type === (imageUpdaterTypes.get(named) ?? named));
}
