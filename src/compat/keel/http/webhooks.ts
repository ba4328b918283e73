import { isTag, type Repository, tryParseReference } from '../../../model/image/reference.ts';
import { BadRequest, documentIn, listIn, requiredIn, textIn } from './json.ts';

/** What Keel reads from each sender. Unlike a receiver's, its webhooks name the registry and the tag. */

export interface PushedTag {
  repository: Repository;
  tag: string;
}

export interface Delivery {
  body: Buffer;
  /** `X-GitHub-Event`. */
  event?: string;
  jfrogHost?: string;
}

type Reader = (body: unknown, delivery: Delivery) => PushedTag[];

const mostPushes = 100;

/** Keel answers 200 to a name that is no image too. */
function pushed(name: string, tag: string): PushedTag[] {
  const repository = tryParseReference(name.replace(/^https?:\/\//, ''));
  return repository && !repository.tag && !repository.digest && isTag(tag) ? [{ repository, tag }] : [];
}

const fromEvent = (event: unknown, tag: string): PushedTag[] =>
  pushed(`${textIn(event, 'request.host')}/${textIn(event, 'target.repository')}`, tag);

const quay: Reader = (body) => {
  const [name, tags] = [requiredIn(body, 'docker_url'), listIn(body, 'updated_tags')];
  if (tags.length === 0) throw new BadRequest('updated_tags cannot be empty');
  return tags.slice(-mostPushes).flatMap((tag) => pushed(name, String(tag)));
};

const github: Reader = (body, { event }) => {
  const type = event === 'package' ? 'package.ecosystem' : 'registry_package.package_type';
  if (textIn(body, type) !== 'CONTAINER') throw new BadRequest(`${type} is not CONTAINER`);
  // GitHub keeps the capitals of an owner's name, which no image has.
  const atGitHub = (path: string, tag: string): PushedTag[] => pushed(`ghcr.io/${path.toLowerCase()}`, tag);
  if (event === 'package') {
    const path = `${requiredIn(body, 'package.namespace')}/${requiredIn(body, 'package.name')}`;
    return atGitHub(path, requiredIn(body, 'package.package_version.container_metadata.tag.name'));
  }
  requiredIn(body, 'registry_package.name');
  return atGitHub(
    requiredIn(body, 'repository.full_name'),
    requiredIn(body, 'registry_package.package_version.version'),
  );
};

const harbor: Reader = (body) => {
  if (!['pushImage', 'PUSH_ARTIFACT'].includes(textIn(body, 'type'))) return [];
  return listIn(body, 'event_data.resources').flatMap((resource) => {
    const repository = tryParseReference(textIn(resource, 'resource_url'));
    if (!repository) throw new BadRequest('resource_url is no image');
    return repository.digest ? [] : { repository, tag: repository.tag ?? 'latest' };
  });
};

const jfrog: Reader = (body, { jfrogHost }) => {
  const name = requiredIn(body, 'data.image_name');
  return pushed(jfrogHost ? `${jfrogHost}/${name}` : name, requiredIn(body, 'data.tag'));
};

const readers = {
  native: (body) => pushed(requiredIn(body, 'name'), requiredIn(body, 'tag')),
  dockerhub: (body) => pushed(requiredIn(body, 'repository.repo_name'), requiredIn(body, 'push_data.tag')),
  azure: (body) => fromEvent(body, requiredIn(body, 'target.tag')),
  registry: (body) =>
    listIn(body, 'events')
      .filter((event) => textIn(event, 'action') === 'push')
      .flatMap((event) => fromEvent(event, textIn(event, 'target.tag'))),
  ...{ quay, github, harbor, jfrog },
} satisfies Record<string, Reader>;

export type Sender = keyof typeof readers;

export const isSender = (name: string): name is Sender => Object.hasOwn(readers, name);

/** Throws `BadRequest` where Keel answers 400. */
export function pushesIn(sender: Sender, delivery: Delivery): PushedTag[] {
  if (sender === 'github' && delivery.event !== 'package' && delivery.event !== 'registry_package') return [];
  const read: Reader = readers[sender];
  return read(documentIn(delivery.body), delivery).slice(-mostPushes);
}
