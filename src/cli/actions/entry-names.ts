/** Names entries of `spec.images` in their order. A name that is taken gets the entry's position added. */
export function entryNamer(): (wanted: string, position: number) => string {
  const taken = new Set<string>();
  return (wanted, position) => {
    const name = taken.has(wanted) ? `${wanted}-${position + 1}` : wanted;
    taken.add(name);
    return name;
  };
}
