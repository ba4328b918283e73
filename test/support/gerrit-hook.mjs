// A proc-receive hook that answers a push to refs/for/ in the words of Gerrit's manual, and publishes the refs that it does.
import { execFileSync } from 'node:child_process';
import { readSync, writeSync } from 'node:fs';

const git = (...args) => execFileSync('git', args, { encoding: 'utf8' }).trim();

function readBytes(length) {
  const bytes = Buffer.alloc(length);
  for (let done = 0; done < length; ) done += readSync(0, bytes, done, length - done);
  return bytes.toString();
}

/** Git's packets, up to a flush. */
function readLines() {
  const length = Number.parseInt(readBytes(4), 16);
  return length === 0 ? [] : [readBytes(length - 4).trimEnd(), ...readLines()];
}

const writeLine = (line) => writeSync(1, `${(line.length + 4).toString(16).padStart(4, '0')}${line}0000`);

function changes() {
  const refs = git('for-each-ref', '--format=%(refname)', 'refs/changes/*/*/meta').split('\n').filter(Boolean);
  return refs.map((meta) => {
    const history = git('log', '--format=%B', meta);
    const footer = (name) => new RegExp(`^${name}: (.*)$`, 'm').exec(history)[1];
    const number = Number(meta.split('/')[3]);
    return { number, id: footer('Change-id'), status: footer('Status'), patchSet: Number(footer('Patch-set')) };
  });
}

/** Gives the reason for a rejection. */
function receive(commit, ref) {
  const [branch] = ref.replace('refs/for/', '').split('%');
  if (branch !== 'main') return `branch ${branch} not found`;
  if (git('for-each-ref', '--points-at', commit)) return 'no new changes';
  const message = git('log', '-1', '--format=%B', commit);
  const id = /^Change-Id: (I[0-9a-f]{40})$/m.exec(message.split('\n\n').at(-1))?.[1];
  if (!id) return `commit ${commit.slice(0, 7)}: missing Change-Id in message footer`;
  const all = changes();
  const known = all.find((change) => change.id === id);
  const { number, status, patchSet } = known ?? { number: all.length + 1, status: 'new', patchSet: 0 };
  const url = `https://review.example.com/c/shop/deploy/+/${number}`;
  if (status !== 'new') return `change ${url} closed`;
  const prefix = `refs/changes/${String(number).padStart(2, '0')}/${number}`;
  const footers = known ? '' : `\nChange-id: ${id}\nBranch: refs/heads/main\nStatus: new`;
  const note = `Uploaded to ${ref}\n\nPatch-set: ${patchSet + 1}${footers}`;
  const parent = known ? ['-p', `${prefix}/meta`] : [];
  git('update-ref', `${prefix}/${patchSet + 1}`, commit);
  git('update-ref', `${prefix}/meta`, git('commit-tree', '-m', note, ...parent, git('mktree')));
  writeSync(2, `\nSUCCESS\n\n  ${url} ${message.split('\n')[0]}${known ? '' : ' [NEW]'}\n\n`);
  return undefined;
}

readLines();
writeLine('version=1');
const [, commit, ref] = readLines()[0].split(' ');
const rejection = receive(commit, ref);
writeLine(rejection ? `ng ${ref} ${rejection}` : `ok ${ref}`);
