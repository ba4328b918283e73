import { parseArgs } from 'node:util';
import { pushImage } from './images/push.ts';
import { keptFolder, startKept, usageLines } from './kept.ts';
import { Sandbox } from './sandbox.ts';

const usage = `npm run sandbox -- up [--nodes N] [--simulated]   start a cluster that stays up
npm run sandbox -- env                            print how to use it
npm run sandbox -- push IMAGE TEXT [SCRIPT]       push a tiny image with TEXT in /version
npm run sandbox -- down                           stop it and remove all that it made`;

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: { nodes: { type: 'string' }, simulated: { type: 'boolean' }, help: { type: 'boolean' } },
});
const [command, image, version, script] = positionals;
const running = Sandbox.attach(keptFolder);

if (command === 'up') {
  const options = { nodes: Number(values.nodes ?? 2), simulated: values.simulated, say: console.error };
  console.log(usageLines(await startKept(options)).join('\n'));
} else if (command === 'down') await running?.stop();
else if (command === 'env' && running) console.log(usageLines(running).join('\n'));
else if (command === 'push' && image && version) console.log((await pushImage(image, { version, script })).digest);
else {
  console.error(command === 'env' ? 'No sandbox is up.' : usage);
  process.exitCode = 2;
}
