/** Counts the values of a YAML document without parsing it. In doubt it counts too few. */

const isSpace = (character = '\n'): boolean =>
  character === ' ' || character === '\n' || character === '\r' || character === '\t';

function endOfLine(text: string, at: number): number {
  const end = text.indexOf('\n', at);
  return end < 0 ? text.length : end;
}

function indentAt(text: string, line: number): number {
  let at = line;
  while (text[at] === ' ') at++;
  return at - line;
}

/** A block scalar is taken to hold all that is further in than the line of its header. */
function endOfBlock(text: string, header: number): number {
  const indent = indentAt(text, text.lastIndexOf('\n', header) + 1);
  let end = endOfLine(text, header);
  while (end < text.length) {
    const own = indentAt(text, end + 1);
    if (own <= indent && !isSpace(text[end + 1 + own])) break;
    end = endOfLine(text, end + 1);
  }
  return end;
}

function endOfQuoted(text: string, start: number): number {
  const quote = text[start];
  let at = start + 1;
  while (at < text.length && text[at] !== quote) at += quote === '"' && text[at] === '\\' ? 2 : 1;
  return at + 1;
}

function endOfWord(text: string, start: number): number {
  let at = start;
  while (!isSpace(text[at])) at++;
  return at;
}

/** The end of a scalar, an anchor or a tag that starts here, if its marks begin no values. */
function endOfOpaque(text: string, at: number, isInFlow: boolean): number | undefined {
  const character = text[at];
  if (character === '"' || character === "'") return endOfQuoted(text, at);
  if (character === '&' || character === '!') return endOfWord(text, at);
  return !isInFlow && (character === '|' || character === '>') ? endOfBlock(text, at) : undefined;
}

/** Unlike `marksIn`, it passes over texts and comments, such as JSON in a ConfigMap. */
export function leastValuesIn(text: string): number {
  let [count, flows, startsNode] = [0, 0, true];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    const end: number | undefined = startsNode ? endOfOpaque(text, at, flows > 0) : undefined;
    if (end !== undefined) at = end - 1;
    else if (isSpace(character)) startsNode ||= character === '\n' && flows === 0;
    else if (character === '#' && isSpace(text[at - 1])) at = endOfLine(text, at) - 1;
    else if (startsNode && (character === '[' || character === '{')) flows++;
    else if (flows > 0) {
      if (character === ']' || character === '}') flows--;
      if (character === ',') count++;
      startsNode = character === ',' || character === ':';
    } else {
      startsNode = (character === ':' || (character === '-' && startsNode)) && isSpace(text[at + 1]);
      if (startsNode) count++;
    }
  }
  return count;
}
