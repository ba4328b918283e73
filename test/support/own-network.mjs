import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';

// Runs in a new network namespace: FOLDER PORT,PORT COMMAND ARGUMENT… Each port leads to the folder's socket of that name.
const [folder, ports, command, ...args] = process.argv.slice(2);
execFileSync('ip', ['link', 'set', 'lo', 'up']);
for (const port of ports.split(',')) {
  const server = createServer((near) => {
    const far = connect(`${folder}/${port}`);
    near
      .on('error', () => far.destroy())
      .pipe(far.on('error', () => near.destroy()))
      .pipe(near);
  });
  await once(server.listen(Number(port), '127.0.0.1'), 'listening');
}
spawn(command, args, { stdio: 'inherit' }).on('exit', (code) => process.exit(code ?? 1));
