const sourcePattern =
  /^(?:git\+)?(?:(https?|ssh|git):\/\/)?(?:[^@/\s]+@)?([\w.-]+)(:\d+(?=\/))?[:/]([\w./~-]+?)(?:\.git)?\/?$/;

/** The page of a repository, from the label as builders write it. A login in it is left out. */
export function webAddress(source = ''): string | undefined {
  const [, scheme = '', host, port = '', path] = sourcePattern.exec(source.trim()) ?? [];
  if (!host?.includes('.') && !scheme) return undefined;
  return scheme.startsWith('http') ? `${scheme}://${host}${port}/${path}` : `https://${host}/${path}`;
}
