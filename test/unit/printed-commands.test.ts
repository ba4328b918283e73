import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

/** A line of code that writes out a kubectl command, or puts a value after another program's verb. */
const writesCommand = new RegExp(
  [
    String.raw`\bkubectl (-n|\$\{|get|describe|create|delete|edit|patch|annotate|logs|rollout|argo|config)`,
    String.raw`\b(landfall (rollout|resume|undo|approve|status|check|resolve|set-image)|flux|oc|argocd|crane|cosign|helm|docker) ([a-z-]+ )*\$\{`,
  ].join('|'),
);

test('the scan finds a command that is written by hand', () => {
  const lines = ['kubectl -n $ get pods', 'landfall undo -n $', 'crane copy $'].map((line) =>
    line.replace('$', '$&{name}'),
  );
  expect(lines.filter((line) => !writesCommand.test(line))).toEqual([]);
});

test('each printed command comes from model/commands, whose functions are all run in a shell', () => {
  const files = readdirSync('src', { recursive: true }).filter(
    (path) => /(?<!\.test)\.ts$/.test(path) && !/^(model|cli)\/commands\//.test(path),
  );
  const found = files.flatMap((path) =>
    readFileSync(`src/${path}`, 'utf8')
      .split('\n')
      .filter((line) => writesCommand.test(line) && !/^\s*(\/?\*|\/\/|\.describe\()/.test(line))
      .map((line) => `${path}: ${line.trim()}`),
  );
  expect(found).toEqual([]);
});
