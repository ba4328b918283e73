import { textAt } from '../../base/json.ts';
import { invalidArgument, Refusal, tried } from '../../base/problem.ts';
import type { ProvenancePolicy } from '../api/gates.ts';
import { compileGlob } from '../select/glob.ts';
import type { KeylessPolicy } from './findings.ts';
import { compileIdentities, nearMiss } from './identities.ts';
import { githubIssuer, quoted, type Source } from './signer.ts';
import type { Statement } from './statements.ts';

const [slsa1, slsa02] = ['https://slsa.dev/provenance/v1', 'https://slsa.dev/provenance/v0.2'];
const longestName = 1000;

const sshForm = /^(?:(?:git\+)?ssh:\/\/(?:\w+@)?([\w.-]+)(?::\d+)?\/|git@([\w.-]+):)/;
const hostAndPath = /^(localhost|[\w-]+(\.[\w-]+)+)(:\d+)?(\/[\w.~%+-]+)+$/;

/** `host/path` in lower case, as forges ignore case. `undefined` for what names no repository. */
function repositoryKey(spelling: string): string | undefined {
  if (spelling.length > longestName) return undefined;
  const key = spelling
    .replace(sshForm, '$1$2/')
    .replace(/^(git\+)?https?:\/\//, '')
    .replace(/(\.git)?\/?$/, '');
  // Such a path would begin with one owner and lead to another.
  if (/\/(\.|%2e){1,2}(\/|%2f|$)|%2f/i.test(key)) return undefined;
  return hostAndPath.test(key) ? key.toLowerCase() : undefined;
}

function compileRepository(repository: string): { host: string; matches(spelling: string): boolean } {
  const isOwner = repository.endsWith('/*');
  const wanted = repositoryKey(isOwner ? repository.slice(0, -2) : repository);
  if (!wanted) {
    const cause = 'gates.provenance.repository is not a host and a path, with no login and no ref.';
    throw invalidArgument(cause, 'Write it as github.com/OWNER/NAME, or as github.com/OWNER/* for all of an owner.');
  }
  return {
    host: wanted.slice(0, wanted.indexOf('/')),
    matches: (spelling) =>
      isOwner ? repositoryKey(spelling)?.startsWith(`${wanted}/`) === true : repositoryKey(spelling) === wanted,
  };
}

/** A short name is never a tag as well: whoever may push a tag called main could then pass for the branch. */
const fullRef = (ref: string): string => (ref.startsWith('refs/') ? ref : `refs/heads/${ref}`);

function compileRef(ref: string | undefined): (built: string | undefined) => boolean {
  if (ref === undefined) return () => true;
  const matches = tried(() => compileGlob(fullRef(ref)));
  if (matches instanceof Refusal)
    throw invalidArgument(`gates.provenance.ref: ${matches.problem.cause}`, matches.problem.fix);
  return (built) => built !== undefined && built.length <= longestName && matches(built);
}

/** Fulcio also serves CI services that name whatever repository a pipeline was given. Only its host can vouch for one. */
function isIssuerOf(host: string, issuer: string): boolean {
  // An enterprise may add its name to the issuer.
  if (host === 'github.com') return issuer === githubIssuer || issuer.startsWith(`${githubIssuer}/`);
  if (host.endsWith('.ghe.com')) return issuer === `https://token.actions.${host}`;
  // GitLab, and GitHub Enterprise Server.
  return issuer === `https://${host}` || issuer === `https://${host}/_services/token`;
}

/** `git+https://host/path@ref`, or BuildKit's `https://host/path.git#ref:folder`. */
function sourceInUri(uri: string | undefined): Source | undefined {
  if (!uri || uri.length > longestName) return undefined;
  const at = uri.search(/#|@refs\//);
  return at < 0 ? { repository: uri } : { repository: uri.slice(0, at), ref: uri.slice(at + 1).split(':')[0] };
}

/** Materials and dependencies do not count, as any build can fetch a repository. */
function sourceInPredicate({ predicateType, predicate }: Statement): Source | undefined {
  if (predicateType === slsa02) return sourceInUri(textAt(predicate, 'invocation', 'configSource', 'uri'));
  const parameter = (...path: string[]): string | undefined =>
    textAt(predicate, 'buildDefinition', 'externalParameters', ...path);
  const repository = parameter('workflow', 'repository');
  if (repository) return { repository, ref: parameter('workflow', 'ref') };
  return sourceInUri(parameter('configSource', 'uri') ?? parameter('source', 'uri') ?? parameter('source'));
}

export function wantedSource({ repository, ref }: ProvenancePolicy): string {
  return ref ? `${repository} at ${fullRef(ref)}` : repository;
}

/** Throws for a policy that cannot work. */
export function provenancePolicy(policy: ProvenancePolicy): KeylessPolicy {
  const [repository, isWantedRef] = [compileRepository(policy.repository), compileRef(policy.ref)];
  const field = 'gates.provenance.identities';
  const isListed = policy.identities && compileIdentities(policy.identities, field);
  return {
    predicateTypes: [slsa1, slsa02],
    whyRefused(signer, statement) {
      if (isListed && !isListed(signer))
        return `matches no identity in ${field}${nearMiss(policy.identities ?? [], field, signer)}`;
      // Anyone can get a certificate and write any predicate, so only a listed builder's word is taken.
      const source = signer.source ?? (isListed && sourceInPredicate(statement));
      if (!source)
        return isListed ? 'names no source' : 'has no source in its certificate, and is by no listed builder';
      if (!repository.matches(source.repository) || !isWantedRef(source.ref))
        return `is for a build from ${quoted(source.repository)} at ${source.ref ? quoted(source.ref) : 'no stated ref'}`;
      if (isListed || isIssuerOf(repository.host, signer.issuer)) return undefined;
      return `is not from the issuer of ${repository.host}, and is by no listed builder`;
    },
  };
}
