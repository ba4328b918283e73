import { readdirSync, readFileSync } from 'node:fs';
import { manualPages } from '../manual.ts';

/** Cuts what users read into passages: the manual, the examples, the chart's notes, and the source's sentences. */

export interface Passage {
  file: string;
  /** A `span` is set as code in prose. A `sentence` is the source's, where nothing marks what is code. */
  form: 'span' | 'shell' | 'yaml' | 'sentence';
  text: string;
  /** The sentence or table row around it, which may say whose name it is. */
  context: string;
  /** Its page's title. */
  title?: string;
}

const fence = /^ *```(\w*)\n([\s\S]*?)^ *```/gm;

function blockPassages(file: string, language: string, text: string): Passage[] {
  if (language === 'yaml') return yamlPassages(file, text);
  const lines = text.replace(/\\\n/g, '').split('\n');
  if (language === 'sh')
    return [...lines.map((line) => ({ file, form: 'shell', text: line, context: line })), ...comments(file, text)];
  if (language !== 'console') return [];
  return lines.map((line) => ({ file, form: /^ *\$ /.test(line) ? 'shell' : 'sentence', text: line, context: line }));
}

const comments = (file: string, text: string): Passage[] =>
  [...text.matchAll(/^(?:.* )?# (.*)/gm)].map(([line, comment]) => ({
    file,
    form: 'sentence',
    text: comment,
    context: line,
  }));

const yamlPassages = (file: string, text: string): Passage[] => [
  { file, form: 'yaml', text, context: text },
  ...comments(file, text),
];

export function pagePassages(file: string, page: string): Passage[] {
  const blocks = [...page.matchAll(fence)].flatMap(([, language, text]) => blockPassages(file, language, text));
  const sentences = page.replace(fence, '').split(/\n(?=\n| *[-|#] )|(?<=\.)\s+(?=[A-Z`[])(?![^\n]*\|$)/m);
  const spans = sentences.flatMap((context) =>
    [...context.matchAll(/`([^`]+)`/g)].map(([, text]) => ({
      file,
      form: 'span',
      text: text.replace(/\s+/g, ' ').replaceAll('\\|', '|'),
      context,
    })),
  );
  const [title] = page.split('\n');
  return [...blocks, ...spans].map((passage) => ({ ...passage, title }));
}

const literal = /'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|`((?:[^`\\]|\\.)*)`/g;
const innermostValue = /\$\{((?:[^{}]|(?<!\$)\{[^{}]*\})*)\}/g;

/** The strings of a line of code, with `…` for each value that is put into one. */
function stringsIn(line: string): string[] {
  const values = [...line.matchAll(innermostValue)].map(([, value]) => value);
  if (values.length > 0) return [line.replace(innermostValue, '…'), ...values].flatMap(stringsIn);
  return [...line.matchAll(literal)].map(([, single, double, template]) => single ?? double ?? template);
}

export const withoutComments = (code: string) => code.replace(/^\s*(\/\/|\/?\*).*/gm, '');

const isSentence = (text: string) => /(^|\s)[a-z]+[,:]? | [a-z]+\.?$/i.test(text);

export function sourcePassages(file: string, code: string): Passage[] {
  const lines = withoutComments(code).split('\n');
  return lines
    .filter((line) => /['"`]/.test(line) && !line.startsWith('import '))
    .flatMap((line) => stringsIn(line).filter(isSentence))
    .map((text) => ({ file, form: 'sentence', text: text.replaceAll('\\`', '`'), context: text }));
}

const read = (file: string) => readFileSync(file, 'utf8');
const filesIn = (folder: string, name: RegExp) =>
  readdirSync(folder, { recursive: true })
    .filter((path) => name.test(path))
    .map((path) => `${folder}/${path}`);

export const sources = new Map(filesIn('src', /(?<!\.test)\.ts$/).map((file) => [file, read(file)]));
export const chartFiles = filesIn('chart', /^templates\/|alerts/)
  .map(read)
  .join('\n');

export function allPassages(): Passage[] {
  // What is generated comes from the source's own sentences.
  const pages = manualPages.filter((page) => !/reference\/(api|cli)\.md$/.test(page));
  const notes = read('chart/templates/NOTES.txt').replace(/\{\{.*?\}\}/g, '…');
  return [
    ...pages.flatMap((page) => pagePassages(page, read(page))),
    ...[...filesIn('examples', /\.yaml$/), 'chart/values.yaml'].flatMap((file) => yamlPassages(file, read(file))),
    ...blockPassages('chart/templates/NOTES.txt', 'sh', notes),
    ...[...sources].flatMap(([file, code]) => sourcePassages(file, code)),
  ];
}
