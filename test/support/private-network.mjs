import { execFileSync } from 'node:child_process';
import { createServer } from 'node:net';

// Keeps a network namespace alive. It opens each port that its parent asks for, and hands the listening socket over.
execFileSync('ip', ['link', 'set', 'lo', 'up']);
for (const address of process.argv.slice(2)) execFileSync('ip', ['address', 'add', address, 'dev', 'lo']);
process.on('message', ({ port, address }) => {
  const server = createServer().on('error', (error) => process.send({ error: error.message }));
  server.listen(port, address, () => process.send({}, server, () => server.close()));
});
process.on('disconnect', () => process.exit());
process.send({});
