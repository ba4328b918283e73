import { existsSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { toolFolder } from '../../sandbox/tools/install.ts';
import { checkRepositories } from './check.ts';
import { markdown } from './report.ts';

const usage = `Usage: npm run check-repositories -- [options] FOLDER...
  --only REGEX  only the cases whose "repository/subject image new-image" matches
  --most N      an evenly spread sample of N subjects with images, for each repository
  --cli PATH    the build to judge: its script, or the checkout that holds dist/
  --json FILE   write every case and skipped subject, with all the details
  --stubs       put an empty chart in place of a missing dependency, rather than skip its parent
  --list        count the cases, and run none`;

function orUsage<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    console.error(`${(error as Error).message}\n${usage}`);
    process.exit(2);
  }
}

// npm runs a script at the package's root, and the user's paths are relative to where they are.
const given = (path: string): string => resolve(process.env.INIT_CWD ?? '.', path);
const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

const { folders, json, flags, options } = orUsage(() => {
  const text = { type: 'string' } as const;
  const { values, positionals } = parseArgs({
    options: { only: text, most: text, cli: text, json: text, list: { type: 'boolean' }, stubs: { type: 'boolean' } },
    allowPositionals: true,
  });
  const build = given(values.cli ?? fileURLToPath(new URL('../..', import.meta.url)));
  const cli = isFolder(build) ? join(build, 'dist', 'landfall.js') : build;
  const folders = positionals.map(given);
  if (folders.length === 0 || !folders.every(isFolder)) throw new Error('Name the folder of each checkout.');
  if (!existsSync(cli)) throw new Error(`${cli} does not exist. Run npm run build.`);
  if (!/^[1-9]\d*$/.test(values.most ?? '1')) throw new Error('--most takes a whole number above 0.');
  const only = values.only ? new RegExp(values.only) : undefined;
  const most = values.most ? Number(values.most) : undefined;
  const options = {
    cli,
    only,
    most,
    list: values.list,
    stubs: values.stubs,
    cache: join(dirname(toolFolder), 'repository-renders'),
  };
  const flags = [...(values.cli ? ['--cli', cli] : []), ...(values.stubs ? ['--stubs'] : [])];
  return { folders, json: values.json, flags, options };
});

// An ordinary exit, so that the copies are removed.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(130));

const reports = await checkRepositories(folders, { ...options, progress: console.error });
console.log(markdown(reports, flags));
if (json) writeFileSync(given(json), `${JSON.stringify(reports, undefined, 2)}\n`);
const results = reports.flatMap((report) => report.results);
if (results.length === 0) console.error('There was no case to judge.');
process.exitCode = results.length === 0 ? 2 : Number(results.some(({ verdict }) => verdict === 'wrong'));
