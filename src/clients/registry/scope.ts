import type { Repository } from '../../model/image/reference.ts';
import { matchesAny } from '../../model/select/glob.ts';

function splitHost(host: string): { labels: string[]; port: string } {
  const [, name = '', port = ''] = /^(.*?)(?::([0-9]+))?$/.exec(host) ?? [];
  return { labels: name.split('.'), port };
}

/** As the kubelet matches: equal ports, as many labels, and each label by a glob. */
export function hostMatches(pattern: string, host: string): boolean {
  if (pattern === host) return true;
  if (!pattern.includes('*')) return false;
  const [wanted, given] = [splitHost(pattern), splitHost(host)];
  return (
    wanted.port === given.port &&
    wanted.labels.length === given.labels.length &&
    wanted.labels.every((label, at) => matchesAny([label.replace(/[[\\]/g, '\\$&')], given.labels[at] ?? ''))
  );
}

/** Whether the administrator's `host[:port][/path]` covers a repository. `team` does not cover `team-b`. */
export function inScope(scope: string, { registry, repository }: Repository): boolean {
  const [host = '', ...path] = scope.toLowerCase().split('/').filter(Boolean);
  const pattern = host === 'index.docker.io' ? 'docker.io' : host;
  const coversPath = path.length === 0 || `${repository}/`.startsWith(`${path.join('/')}/`);
  return coversPath && (pattern === '*' || hostMatches(pattern, registry.toLowerCase()));
}
