export interface Challenge {
  /** Lower case, as are the names of the parameters. */
  scheme: string;
  parameters: Map<string, string>;
}

const item = /[\s,]*([^\s,="]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?/y;

/** Reads `WWW-Authenticate`, which may hold several challenges, and commas inside quotes. */
export function parseChallenges(header: string): Challenge[] {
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
