import { createServer } from 'node:https';
import { expect, test } from 'vitest';
import { authority, leaf } from '../support/certificates.ts';
import { hasPrivateNetworks, privateNetwork } from '../support/private-network.ts';
import { serve } from '../support/servers.ts';

test.skipIf(!hasPrivateNetworks)('a program in a private network has its names, ports and roots only', async () => {
  const root = authority('root');
  const { key, chain } = leaf('api', { issuer: authority('team', { issuer: root }), hosts: ['api.company.test'] });
  using network = await privateNetwork({ hosts: ['api.company.test'] });
  using outside = await serve((_request, response) => response.end('outside'));
  await network.serve(
    createServer({ key, cert: chain }, (_request, response) => response.end('inside')),
    443,
  );
  await network.relay(outside.port, 80);
  const get = (server: string, etc = {}) =>
    network.run('kubectl', ['--server', server, '--token', 'any', 'get', '--raw', '/'], { etc });

  const roots = { 'ssl/certs/ca-certificates.crt': root.cert };
  expect(await get('https://api.company.test', roots)).toMatchObject({ code: 0, stdout: 'inside' });
  expect((await get('https://api.company.test')).stderr).toContain('unknown authority');
  expect((await get('http://api.company.test')).stdout).toBe('outside');
  expect((await network.run('ip', ['-brief', 'link', 'show', 'up'])).stdout).toMatch(/^lo .*\n$/);
});
