import type { IncomingHttpHeaders } from 'node:http';
import { isRecord, parseJson, valueAt } from '../../base/json.ts';
import { percentDecoded } from '../../base/text.ts';
import type { WebhookSender } from '../../model/api/registry-config.ts';
import { tryParseReference } from '../../model/image/reference.ts';

/** What a notification says was pushed. It is a reason to look at the registry, and is believed no further. */
export interface ImagePush {
  /** Only from a hosted registry, which has one name. Any other may be pushed to and pulled from under several. */
  host?: string;
  path: string;
  /** Image names may put a repository's key before the path, and a virtual one's is not the one that is sent. */
  isPathEnd?: boolean;
  /** The parts of a multi-platform image are pushed with no tag, just before the index that has one. */
  isTagged: boolean;
}

type PayloadReader = (body: unknown, headers: IncomingHttpHeaders) => ImagePush[];

function textAt(body: unknown, path: string): string | undefined {
  const value = valueAt(body, path.split('.'));
  return typeof value === 'string' && value !== '' ? value : undefined;
}

function listAt(body: unknown, path: string): unknown[] {
  const value = valueAt(body, path.split('.'));
  return Array.isArray(value) ? value : [];
}

function push(path: string | undefined, tag: unknown, more: Partial<ImagePush> = {}): ImagePush[] {
  return path ? [{ path: path.toLowerCase(), isTagged: Boolean(tag), ...more }] : [];
}

function fullName(body: unknown, at: string, field: string): string | undefined {
  const [namespace, name] = [textAt(body, `${at}.namespace`), textAt(body, `${at}.name`)];
  return textAt(body, `${at}.${field}`) ?? (namespace && name && `${namespace}/${name}`);
}

const dockerhub: PayloadReader = (body) => {
  const named = tryParseReference(`docker.io/${fullName(body, 'repository', 'repo_name')?.toLowerCase() ?? ''}`);
  return isRecord(valueAt(body, ['push_data'])) ? push(named?.repository, true, { host: 'docker.io' }) : [];
};

const ghcr: PayloadReader = (body) => {
  const subject = valueAt(body, ['package']) ?? valueAt(body, ['registry_package']);
  const isPush = /^(published|updated)$/.test(textAt(body, 'action') ?? '');
  if (!isPush || !/^(container|docker)$/i.test(textAt(subject, 'package_type') ?? '')) return [];
  const [owner, name] = [textAt(subject, 'owner.login') ?? textAt(subject, 'namespace'), textAt(subject, 'name')];
  // It ends in a bare colon for a push with no tag. On GitHub Enterprise it has that server's host.
  const url = tryParseReference(textAt(subject, 'package_version.package_url')?.toLowerCase().replace(/:$/, '') ?? '');
  const tag = url?.tag ?? textAt(subject, 'package_version.container_metadata.tag.name');
  if (url && url.registry !== 'docker.io') return push(url.repository, tag, { host: url.registry });
  return push(owner && name && `${owner}/${name}`, tag, { host: 'ghcr.io' });
};

const harbor: PayloadReader = (body) => {
  const data = { PUSH_ARTIFACT: 'event_data', 'harbor.artifact.pushed': 'data' }[textAt(body, 'type') ?? ''];
  if (typeof data !== 'string') return [];
  const isTagged = listAt(body, `${data}.resources`).some((resource) => /^[^:]+$/.test(textAt(resource, 'tag') ?? ''));
  return push(fullName(body, `${data}.repository`, 'repo_full_name'), isTagged);
};

const quay: PayloadReader = (body) => {
  const path = textAt(body, 'repository') ?? tryParseReference(textAt(body, 'docker_url') ?? '')?.repository;
  return listAt(body, 'updated_tags').length > 0 ? push(path, true) : [];
};

/** ACR sends one of Distribution's events on its own. */
const acr: PayloadReader = (event) => {
  const isBlob = /\/blobs\/[^/]+$/.test(textAt(event, 'target.url') ?? '');
  if (textAt(event, 'action') !== 'push' || isBlob) return [];
  return push(textAt(event, 'target.repository'), textAt(event, 'target.tag'));
};

const ecr: PayloadReader = (body) => {
  const action = textAt(body, 'detail.action-type');
  const isPush = action === 'PUSH' || action === 'REPLICATE' || textAt(body, 'detail.sync-status') === 'SUCCESS';
  if (!isPush || (textAt(body, 'detail.result') ?? 'SUCCESS') !== 'SUCCESS') return [];
  return push(textAt(body, 'detail.repository-name'), textAt(body, 'detail.image-tag'));
};

const google: PayloadReader = (body) => {
  const encoded = textAt(body, 'message.data');
  // A subscription can be told to send the message without its envelope.
  const message = encoded ? parseJson(Buffer.from(encoded, 'base64').toString()) : body;
  const image = tryParseReference(textAt(message, 'tag') ?? textAt(message, 'digest') ?? '');
  return textAt(message, 'action') === 'INSERT' ? push(image?.repository, image?.tag, { host: image?.registry }) : [];
};

const artifactory: PayloadReader = (body) => {
  const isPush = /^(docker|oci) (pushed|promoted)$/.test(`${textAt(body, 'domain')} ${textAt(body, 'event_type')}`);
  return isPush ? push(textAt(body, 'data.image_name'), textAt(body, 'data.tag'), { isPathEnd: true }) : [];
};

const nexus: PayloadReader = (body) => {
  if (!/^(CREATED|UPDATED)$/.test(textAt(body, 'action') ?? '')) return [];
  const [, path, version] = /^\/?v2\/(.+)\/manifests\/([^/]+)$/.exec(textAt(body, 'asset.name') ?? '') ?? [];
  return push(path ?? textAt(body, 'component.name'), !version?.includes(':'), { isPathEnd: true });
};

const aliyun: PayloadReader = (body) => {
  const tag = textAt(body, 'push_data.tag');
  return tag ? push(fullName(body, 'repository', 'repo_full_name'), tag) : [];
};

/** In binary mode a CloudEvent's attributes are headers, and the body is only its data. */
function cloudEventOf(body: unknown, headers: IncomingHttpHeaders): unknown {
  const { 'ce-specversion': specversion, 'ce-type': type, 'ce-subject': subject } = headers;
  return typeof specversion === 'string'
    ? { specversion, type, subject: subject && percentDecoded(String(subject)), data: body }
    : body;
}

const zot: PayloadReader = (body, headers) => {
  const event = cloudEventOf(body, headers);
  const isTagged = !textAt(event, 'data.reference')?.includes(':');
  return textAt(event, 'type') === 'zotregistry.image.updated' ? push(textAt(event, 'data.name'), isTagged) : [];
};

const cloudevents: PayloadReader = (body, headers) => {
  const event = cloudEventOf(body, headers);
  const type = textAt(event, 'type') ?? '';
  if (type.startsWith('zotregistry.')) return zot(body, headers);
  if (!textAt(event, 'specversion') || !/^com\.amazon\.ecr\.|image|container/.test(type)) return [];
  const [subject, version] = textAt(event, 'subject')?.split(':') ?? [];
  const tag = textAt(event, 'data.imageTag') ?? textAt(event, 'data.tag') ?? version;
  return push(textAt(event, 'data.repositoryName') ?? textAt(event, 'data.repository') ?? subject, tag);
};

const distribution: PayloadReader = (body, headers) => listAt(body, 'events').flatMap((event) => acr(event, headers));

const readers: Record<WebhookSender, PayloadReader> = {
  ...{ dockerhub, ghcr, harbor, quay, acr, ecr },
  ...{ google, artifactory, distribution, nexus, aliyun, zot, cloudevents },
};

/** The pushes that a body tells of: none for a pull, a deletion or a test. `undefined` when it is not JSON. */
export function pushesIn(
  sender: WebhookSender,
  body: Buffer,
  headers: IncomingHttpHeaders = {},
): ImagePush[] | undefined {
  const text = new TextDecoder().decode(body);
  // GitHub's default content type wraps the JSON in a form.
  const document = parseJson(text.startsWith('payload=') ? (new URLSearchParams(text).get('payload') ?? '') : text);
  return isRecord(document) ? readers[sender](document, headers) : undefined;
}
