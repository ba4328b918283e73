import { parseArgs } from 'node:util';
import { messageOf } from '../../src/base/problem.ts';
import { startKept, usageLines } from '../kept.ts';
import { Sandbox } from '../sandbox.ts';
import { leaveFleet } from './fleet.ts';
import { tellPromotion } from './promotion.ts';
import { cliPath, say } from './stage.ts';
import { tellStory } from './story.ts';

const { keep, simulated } = parseArgs({
  options: { keep: { type: 'boolean' }, simulated: { type: 'boolean' } },
}).values;

say('Starting a Kubernetes cluster with two nodes and a registry.');
const options = { simulated, say: console.log };
const sandbox = await (keep ? startKept(options) : Sandbox.start(options));
process.once('SIGINT', () => void sandbox.stop().then(() => process.exit(130)));
try {
  await tellStory(sandbox);
  await tellPromotion(sandbox);
  if (keep) {
    say('The cluster stays up, with that controller and five more rollouts.');
    console.log(`Dashboard: ${await leaveFleet(sandbox)}\n`);
    console.log([`alias landfall='node ${cliPath}'`, ...usageLines(sandbox)].join('\n'));
  } else {
    await sandbox.stop();
    say('The cluster is gone. To keep it, with the dashboard: npm start -- --keep');
  }
} catch (error) {
  console.error(messageOf(error));
  await sandbox.stop();
  process.exitCode = 1;
}
