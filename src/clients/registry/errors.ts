import { hour, second } from '../../base/duration.ts';
import { parseJson, valueAt } from '../../base/json.ts';
import { moreMemory } from '../../base/memory.ts';
import { messageOf, type Problem, Refusal } from '../../base/problem.ts';
import { listed, oneLine, sentence } from '../../base/text.ts';
import * as landfall from '../../model/commands/landfall.ts';
import * as tools from '../../model/commands/tools.ts';
import { type Repository, repositoryName } from '../../model/image/reference.ts';
import { AddressRefused } from '../http/address.ts';
import { BodyTooLarge, codeOf, type HttpResponse } from '../http/client.ts';
import { textField } from './go-json.ts';
import { TooDense } from './json-sieve.ts';
import { mostEntries } from './manifest.ts';
import { OutOfRoom } from './memory.ts';

export class UnexpectedStatus extends Refusal {
  constructor(
    problem: Problem,
    readonly status: number,
    retryAt = 0,
  ) {
    super(problem, { retryAt });
  }
}

/** One login did not get in. Another may. */
export class LoginRefused extends Refusal {
  constructor(
    repository: Repository,
    login: string,
    /** What is known beyond the bare refusal. Holds no secret. */
    readonly detail: string,
    /** By the repository itself, and not by its token server or for lack of a password. */
    readonly isByRepository = false,
  ) {
    super(denied(repository, [detail ? `${login} (${detail})` : login]).problem);
  }
}

function explain(registry: string, error: unknown): { what: string; fix: string } {
  const [what, code] = [messageOf(error), codeOf(error) ?? ''];
  const setting = (fields: string): string =>
    `in the configuration, set registries: [{host: "${registry}", ${fields}}]`;
  if (error instanceof AddressRefused) return { what, fix: 'The administrator can add it to allowAddresses.' };
  if (error instanceof OutOfRoom)
    return { what, fix: `Wait, or follow fewer repositories with very many tags. ${moreMemory}` };
  if (error instanceof BodyTooLarge || error instanceof TooDense)
    return { what, fix: 'Check that the name is that of an image, in a registry.' };
  if (/CERTIFICATE_REQUIRED|BAD_CERTIFICATE|UNKNOWN_CA/.test(code)) {
    const fix = `Get one; then, ${setting('certFile: FILE, keyFile: FILE')}`;
    return { what: 'it wants a client certificate that it trusts', fix };
  }
  if (/SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/.test(code)) {
    const fix = `If its CA is private, ${setting('caFile: FILE')}`;
    return { what: `its certificate is not trusted (${what})`, fix };
  }
  if (code === 'EPROTO' && /wrong version number|packet length too long/.test(what)) {
    return { what: 'it does not speak TLS', fix: `To allow plain HTTP, ${setting(`url: "http://${registry}"`)}` };
  }
  return { what, fix: `Check that ${registry} is up, and can be reached from where Landfall runs.` };
}

export function unreachable({ registry }: Repository, error: unknown): Refusal {
  const { what, fix } = explain(registry, error);
  const cause = `${registry} cannot be read: ${sentence(what)}`;
  return new Refusal({ reason: 'RegistryUnreachable', cause, fix }, { cause: error, retryAt: 0 });
}

/** `unread` is why the pods' pull secrets were not among those tried. */
export function denied(repository: Repository, tried: readonly string[], unread?: Problem): Refusal {
  const cause = `${repositoryName(repository)} refused the look-up, or does not exist. Tried: ${listed(tried, 6)}.`;
  const fix = `Check the name. Then run ${tools.logIn(repository.registry)}, or name a Secret in the rollout's credentials. The pods' pull secrets are tried too.`;
  if (!unread) return new Refusal({ reason: 'RegistryDenied', cause, fix });
  return new Refusal({
    reason: 'RegistryDenied',
    cause: `${cause} The pods' pull secrets may not be read, so they were not tried.`,
    fix: `${fix} Or use the pods' login. ${unread.fix}`,
  });
}

export function tagNotFound(repository: Repository, tag: string | undefined): Refusal {
  const name = repositoryName(repository);
  if (!tag) return new Refusal({ reason: 'TagNotFound', cause: `${name} does not exist.`, fix: 'Check its name.' });
  const cause = `${name} has no tag ${tag}.`;
  const fix = `Push it, or correct the name. To see the versions that it has: ${landfall.listVersions(name)}`;
  return new Refusal({ reason: 'TagNotFound', cause, fix });
}

export function noSuchManifest(repository: Repository, digest: string, isBlob: boolean): Refusal {
  const name = repositoryName(repository);
  const fix = `Use a digest that a tag names: ${landfall.resolve(`${name}:TAG`)}`;
  if (!isBlob) return new Refusal({ reason: 'DigestNotFound', cause: `${name} does not have ${digest}.`, fix });
  const cause = `${digest} in ${name} is a blob, not a manifest, so no node can pull it. It may be an image ID.`;
  return new Refusal({ reason: 'NotAManifest', cause, fix });
}

export const indexTooWide = (repository: Repository): Refusal =>
  unreachable(repository, `an index lists more than ${mostEntries} manifests`);

export function tooManyTags(cause: string, fix: string): Refusal {
  return new Refusal({ reason: 'TooManyTags', cause, fix });
}

export function rateLimited({ registry }: Repository, retryAt: number): Refusal {
  const cause = `${registry} is limiting requests.`;
  const fix = 'Wait, log in for a higher limit, or lengthen the interval.';
  return new Refusal({ reason: 'RateLimited', cause, fix }, { retryAt });
}

/** When the registry has asked to be left alone until, if it has. An hour at most, as the header may be a mistake. */
export function retryTime({ status, headers }: HttpResponse): number | undefined {
  if (status !== 429 && status !== 503) return undefined;
  const after = headers['retry-after'] ?? '';
  // A date counts from the server's clock, which may be off.
  const serverNow = Date.parse(headers.date ?? '') || Date.now();
  const waitMs = /^[0-9]+(\.[0-9]+)?$/.test(after) ? Number(after) * second : Date.parse(after) - serverNow;
  return waitMs > 0 ? Date.now() + Math.min(waitMs, hour) : undefined;
}

export function serverMessage(body: Buffer): string {
  const error = valueAt(parseJson(body.toString()), ['errors', 0]);
  return textField(error, 'message') ?? textField(error, 'code') ?? '';
}

export const isHangUp = (error: unknown): boolean => /^(ECONNRESET|EPIPE)$/.test(codeOf(error ?? {}) ?? '');

/** For an answer that is neither a success nor a 404. */
export function refusalFor(
  repository: Repository,
  login: string,
  response: HttpResponse & { isFromRealm?: boolean },
  message: string,
  notBefore = 0,
): Refusal {
  const { status } = response;
  const words = oneLine(message, 200).replace(/\.$/, '');
  const retryAt = Math.max(notBefore, retryTime(response) ?? 0);
  if (status === 429) return rateLimited(repository, retryAt);
  // Harbor answers 412 for an image that its policy forbids.
  if (status === 401 || status === 403 || status === 412) {
    const detail = words || (status === 412 ? 'forbidden by policy' : '');
    return new LoginRefused(repository, login, status === 401 ? '' : detail, !response.isFromRealm);
  }
  const who = response.isFromRealm ? 'its token server' : 'it';
  const { problem } = unreachable(repository, `${who} answered ${status}${words && `, ${words}`}`);
  return new UnexpectedStatus(problem, status, retryAt);
}
