import type { Config } from '../api/config.ts';
import type { CheckSpec } from '../api/release-spec.ts';
import { matchesAny } from '../select/glob.ts';
import { invalidField } from './spec-rules.ts';

/** A check is sent from the controller's network, so the administrator may say where each namespace's can go. */
export function requireAllowedHosts(
  rules: Config['checkHosts'],
  namespace: string,
  { http, prometheus }: CheckSpec,
  field: string,
): void {
  const url = http?.url ?? prometheus?.address;
  if (!rules || !url) return;
  const allowed = rules
    .filter(({ namespaces }) => matchesAny(namespaces, namespace))
    .flatMap(({ hosts }) => hosts.map((host) => host.replaceAll('$NAMESPACE', namespace).toLowerCase()));
  // An ingress goes by the Host header.
  const headers = Object.entries((http ?? prometheus)?.headers ?? {});
  const inHeader = headers.flatMap(([name, value]) => (name.toLowerCase() === 'host' ? value.toLowerCase() : []));
  const refused = [new URL(url).hostname, ...inHeader].find((host) => !matchesAny(allowed, host));
  if (refused === undefined) return;
  throw invalidField(
    `${field}.${http ? 'http' : 'prometheus'}`,
    `asks ${refused}, which is not among the checkHosts of namespace ${namespace}.`,
    'Ask the administrator to list it, or make the check a Job.',
  );
}
