import { oneLine } from '../../base/text.ts';

/** Takes each answer's `Warning` header, and tells of each text once. 299 is the code that the API server uses. */
export function warningReader(tell: (text: string) => void): (header: string) => void {
  const told = new Set<string>();
  return (header) => {
    const warnings = Buffer.from(header, 'latin1')
      .toString()
      .matchAll(/(?:^|,) *([0-9]{3}) [^ ",]+ "((?:[^"\\]|\\.)*)"/g);
    for (const [, code, quoted = ''] of warnings) {
      const text = oneLine(quoted.replace(/\\(.)/g, '$1'), 1000);
      if (code !== '299' || text === '' || told.has(text)) continue;
      if (told.size >= 1000) told.clear();
      told.add(text);
      tell(text);
    }
  };
}
