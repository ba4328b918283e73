import { unique } from '../../base/collections.ts';

export interface Challenge {
  /** Lower case, as are the names of the parameters. */
  scheme: string;
  parameters: Map<string, string>;
}

const item = /[\s,]*([^\s,="]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?/y;

/** A challenge is kept for each repository, so it must be small. */
const longestHeader = 8192;
const mostScopes = 8;

/** Reads `WWW-Authenticate`, which may hold several challenges, and commas inside quotes. */
export function parseChallenges(header: string): Challenge[] {
  if (header.length > longestHeader) throw new Error('its WWW-Authenticate header is longer than 8 KiB');
  const challenges: Challenge[] = [];
  item.lastIndex = 0;
  for (let match = item.exec(header); match; match = item.exec(header)) {
    const [, name = '', quoted, bare] = match;
    const value = quoted?.replace(/\\(.)/g, '$1') ?? bare;
    if (value === undefined) challenges.push({ scheme: name.toLowerCase(), parameters: new Map() });
    else challenges.at(-1)?.parameters.set(name.toLowerCase(), value);
  }
  return challenges;
}

export const bearerIn = (challenges: readonly Challenge[]): Challenge | undefined =>
  challenges.find(({ scheme, parameters }) => scheme === 'bearer' && parameters.has('realm'));

export const scopesOf = ({ parameters }: Challenge): string[] =>
  parameters.get('scope')?.split(' ').filter(Boolean) ?? [];

export const withoutScope = ({ scheme, parameters }: Challenge): Challenge => ({
  scheme,
  parameters: new Map([...parameters].filter(([name]) => name !== 'scope')),
});

/** A later challenge may name only the scope that is missing. That goes first, as some servers read only one. */
export function amended(known: readonly Challenge[], later: readonly Challenge[]): Challenge[] {
  const before = bearerIn(known);
  return later.map((challenge) => {
    const realm = challenge.parameters.get('realm');
    if (!before || challenge.scheme !== 'bearer' || (realm && realm !== before.parameters.get('realm')))
      return challenge;
    const scopes = unique([...scopesOf(challenge), ...scopesOf(before)]).slice(0, mostScopes);
    const service = challenge.parameters.get('service') ?? before.parameters.get('service') ?? '';
    const parameters = { realm: before.parameters.get('realm') ?? '', service, scope: scopes.join(' ') };
    return { scheme: 'bearer', parameters: new Map(Object.entries(parameters)) };
  });
}

/** Other clients take the first scheme that they know, so a registry that names Basic first may work with no other. */
export function basicIfFirst(challenges: readonly Challenge[]): Challenge[] | undefined {
  const first = challenges.find(({ scheme }) => scheme === 'basic' || scheme === 'bearer');
  return first?.scheme === 'basic' && bearerIn(challenges) ? [first] : undefined;
}
