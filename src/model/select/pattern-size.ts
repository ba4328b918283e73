const token =
  /\\[pPx]\{[^}]*\}|\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]?|\{([0-9]+)(?:,([0-9]*))?\}|./gs;

/** Roughly how many instructions an RE2 pattern compiles to. Compiling it would first write out each repetition. */
export function roughProgramSize(pattern: string): number {
  const outer: number[] = [];
  let [size, last] = [0, 0];
  for (const [text, least, most] of pattern.matchAll(token)) {
    if (least !== undefined) {
      const times = Math.max(1, Number(most || least));
      [size, last] = [size + last * (times - 1), last * times];
    } else if (text === '(') {
      outer.push(size);
      [size, last] = [0, 0];
    } else if (text === ')') [size, last] = [size + (outer.pop() ?? 0), size];
    else {
      last = text.startsWith('\\Q') ? text.length : 1;
      size += last;
    }
  }
  return outer.reduce((sum, part) => sum + part, size);
}
