import { messageOf } from '../../src/base/problem.ts';
import { writeArchive } from './archive.ts';
import { buildExecutable } from './build.ts';
import { thisPlatform } from './platforms.ts';
import { describeRelease } from './release.ts';
import { smokeTest } from './smoke.ts';

const usage = `Usage: tsx scripts/executable/main.ts STEP [FOLDER], where FOLDER is build by default
  build [FOLDER]              make the executable from dist/
  smoke [FOLDER]              try it, with no cluster and no Node on its PATH
  archive [FOLDER]            pack it with its licences
  describe FOLDER HOMEPAGE    add a krew manifest and checksums to a release's files`;

const [step, folder = 'build', homepage] = process.argv.slice(2);
try {
  if (step === 'build') console.log(await buildExecutable(folder));
  else if (step === 'smoke') await smokeTest(folder);
  else if (step === 'archive') console.log(await writeArchive(folder, thisPlatform));
  else if (step === 'describe' && homepage) describeRelease(folder, homepage);
  else throw new Error(usage);
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
