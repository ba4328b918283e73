import { text } from 'node:stream/consumers';
import { deserialize, serialize } from 'node:v8';
import { rankings } from '../clients/registry/rankings.ts';

/** The program that `clients/registry/ranking-child.ts` starts. */

async function main(): Promise<void> {
  const [request = '', ...tags] = (await text(process.stdin)).split('\n');
  const { name, asked } = deserialize(Buffer.from(request, 'base64'));
  process.stdout.write(serialize(rankings[name as keyof typeof rankings](tags, asked)));
}

void main();
