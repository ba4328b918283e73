/** `<target>` and its parameters, in which quoted text may hold anything. */
const link = /<([^<>]*)>((?:[^<"]|"[^"]*")*)/g;
const relation = /"[^"]*"|\brel *= *(?:"([^"]*)"|([^\s;,]*))/gi;
const longestHeader = 16_384;

function relationsOf(parameters: string): string[] | undefined {
  const [, quoted, bare] = [...parameters.matchAll(relation)].find(([found]) => !found.startsWith('"')) ?? [];
  return (quoted ?? bare)?.toLowerCase().split(' ');
}

/**
 * The next page that a `Link` header names. Docker and crane read only its target, so a registry may get the rest wrong,
 * and a strict parser would end its listing early. Throws for a header that names no target.
 */
export function nextLink(header: string): string | undefined {
  if (header.trim() === '') return undefined;
  const links = header.length > longestHeader ? [] : [...header.matchAll(link)];
  if (links.length === 0) throw new Error('the link to its next page is malformed');
  const targets = links.map(([, target, parameters = '']) => ({ target, relations: relationsOf(parameters) }));
  return (
    (targets.find(({ relations }) => relations?.includes('next')) ?? targets.find(({ relations }) => !relations))
      ?.target || undefined
  );
}
