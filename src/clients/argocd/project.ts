import { RE2JS } from 're2js';
import { type AppProject, type Destination, normalUrl } from './application.ts';

/** Argo CD's globs. With a separator, `*` stops at it and `**` does not; a lone `*` matches everything. */
export function globMatches(pattern: string, text: string, separator = ''): boolean {
  if (pattern === '*') return true;
  const one = separator ? `[^${separator}]` : '.';
  const source = pattern.replace(/\*\*|\[!?[^\]]+\]|\{[^}]*\}|./gs, (token) => {
    if (token === '**') return '.*';
    if (token === '*' || token === '?') return token === '*' ? `${one}*` : one;
    if (token.length === 1) return RE2JS.quote(token);
    if (token.startsWith('[')) return token.replace('[!', '[^');
    const choices = token.slice(1, -1).split(',');
    return `(?:${choices.map((choice) => choice.split('*').map(RE2JS.quote).join(`${one}*`)).join('|')})`;
  });
  return fullMatch(source, text);
}

function fullMatch(source: string, text: string): boolean {
  try {
    return RE2JS.matches(source, text);
  } catch {
    return false;
  }
}

export function admitsNamespace({ spec }: AppProject, namespace: string): boolean {
  return (spec.sourceNamespaces ?? []).some((pattern) =>
    /^\/.*\/$/.test(pattern) ? fullMatch(pattern.slice(1, -1), namespace) : globMatches(pattern, namespace),
  );
}

const isDenial = (pattern = ''): boolean => pattern.startsWith('!');

export function permitsRepository({ spec: { sourceRepos = [] } }: AppProject, url: string): boolean {
  const names = (pattern: string): boolean => globMatches(normalUrl(pattern.replace(/^!/, '')), normalUrl(url), '/');
  return sourceRepos.some((rule) => names(rule) !== isDenial(rule)) && !sourceRepos.filter(isDenial).some(names);
}

export function permitsDestination({ spec, onlyServers }: AppProject, wanted: Destination): boolean {
  if (onlyServers && !onlyServers.includes(wanted.server)) return false;
  const { destinations = [] } = spec;
  const fits = (pattern: string | undefined, value: string | undefined): boolean =>
    pattern !== undefined && value !== undefined && globMatches(pattern.replace(/^!/, ''), value) !== isDenial(pattern);
  const fitsCluster = (rule: Destination): boolean => fits(rule.server, wanted.server) || fits(rule.name, wanted.name);
  const denies = (rule: Destination): boolean =>
    fitsCluster(rule)
      ? isDenial(rule.namespace) && !fits(rule.namespace, wanted.namespace)
      : isDenial(rule.server) || isDenial(rule.name);
  return (
    destinations.some((rule) => fitsCluster(rule) && fits(rule.namespace, wanted.namespace)) &&
    !destinations.some(denies)
  );
}
