const listed = new WeakMap<object, readonly string[]>();

/** The keys of a parsed map, which never changes. V8 sorts those of a large one each time that it lists them. */
export function keysOf(map: object): readonly string[] {
  const keys = listed.get(map) ?? Object.keys(map);
  if (keys.length > 1000) listed.set(map, keys);
  return keys;
}
