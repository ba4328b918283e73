import { Refusal } from '../../src/base/problem.ts';
import { asTenant } from '../../src/base/tenant.ts';
import { ForgeHttp, jsonIn } from '../../src/clients/git/forge-http.ts';
import { createServices } from '../../src/clients/services.ts';
import { download } from '../../src/render/fetch.ts';

/** A program that reads URLs at once, as the controller does for one tenant. It prints each outcome, and its peak memory. */

const [kind, ...urls] = process.argv.slice(2);
const services = createServices({ actor: 'controller' });
const forge = new ForgeHttp({}, { actor: 'controller', shared: services.shared }, () => []);

async function read(url: string): Promise<string> {
  if (kind === 'download') return `${(await download({ services }, url)).length} bytes`;
  const answer = jsonIn(await forge.send({ url }));
  return Array.isArray(answer) ? `${answer.length} items` : 'no list';
}

function said(error: unknown): string {
  if (!(error instanceof Refusal)) throw error;
  return `${error.problem.reason} ${error.problem.cause}`;
}

const outcomes = await asTenant('tenant', () => Promise.all(urls.map((url) => read(url).catch(said))));
console.log(JSON.stringify({ outcomes, peakMebibytes: process.resourceUsage().maxRSS / 1024 }));
process.exit(0);
