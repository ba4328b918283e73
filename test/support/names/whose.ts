import { distance } from 'fastest-levenshtein';
import type { Passage } from './passages.ts';

/**
 * Tells Landfall's names from other tools'. There is no list of theirs: a name that Landfall lacks passes where its
 * sentence names another tool, or its whole file is about one. Even there, one that is nearly Landfall's is a mistake.
 */

const tools =
  /(?<![\w.-])(argo|flux|helm|kustomiz|keel|kargo|kruise|updater|flagger|fluid|liberty|openshift|operator|custom kind|application|kube|docker|containerd|cosign|crane|npm|github|gitlab|gitea|gerrit|prometheus)/i;
/** Landfall's own prose says "Git" and "node" all the time. */
const programs = /(?<![\w.-])(Node\b|NODE_OPTIONS|git(?![\w.-]))/;

const namesTool = (text: string) => tools.test(text) || programs.test(text);

/** Pages on moving over and on Landfall's own tooling, and the code that reads another tool's format. */
const aboutOthers = /^(docs\/(other-tools|development)\/|CONTRIBUTING|src\/compat\/)/;

export const isAboutOthers = ({ file }: Passage) => aboutOthers.test(file);

/** Many of Landfall's own flags are in a sentence on Helm or Flux, so the tool must be named near its flag. */
export function mayBeAnothersFlag(flag: string, passage: Passage): boolean {
  const at = passage.context.indexOf(flag);
  const near = passage.context.slice(Math.max(0, at - 100), at + flag.length + 15);
  return isAboutOthers(passage) || (namesTool(near) && !flag.startsWith('--git-'));
}

/** A page on working with a tool names that tool's fields throughout. */
export const mayBeAnothersField = (passage: Passage) =>
  isAboutOthers(passage) || namesTool(`${passage.file} ${passage.title} ${passage.context}`);

export const isNearly = (name: string, known: Iterable<string>) =>
  name.length > 6 && [...known].some((other) => distance(name.toLowerCase(), other.toLowerCase()) <= 1);
