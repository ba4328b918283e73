import type { MoveSummary } from './rollout-status.ts';

/** `Deployment shop/web, container app`, and where that is another environment, which. */
export function placeOfMove({ kind, namespace, name, container, field, environment }: MoveSummary): string {
  const object = `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
  return `${object}, ${container ? `container ${container}` : field}${environment ? `, in ${environment}` : ''}`;
}
