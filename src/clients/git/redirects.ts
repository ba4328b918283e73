import { minute } from '../../base/duration.ts';
import { oneLine } from '../../base/text.ts';
import type { HttpResponse } from '../http/client.ts';

/** How long a repository's new name is kept. Its old one may be given to another, which the deployer would then read. */
export const newNameMaxAgeMs = minute;

/** Where an answer points, if it is a redirect. */
export function redirectIn({ status, headers: { location } }: HttpResponse, from: URL): URL | undefined {
  if (![301, 302, 307, 308].includes(status) || !location || !URL.canParse(location, from.href)) return undefined;
  const to = new URL(location, from);
  to.username = to.password = '';
  return to;
}

/** A login goes on to the same server alone, or to the HTTPS port of a host that was asked in plain HTTP. */
export function mayCarryLogin(from: URL, to: URL): boolean {
  return to.origin === from.origin || (from.port === '' && to.origin === `https://${from.hostname}`);
}

/** Without its query, which may be signed. */
export const shownTarget = ({ origin, pathname }: URL): string => oneLine(origin + pathname, 200);
