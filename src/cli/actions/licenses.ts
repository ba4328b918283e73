import { readShipped } from '../../base/shipped.ts';

export async function licenses(): Promise<number> {
  const texts = await Promise.all(['LICENSE', 'THIRD-PARTY-NOTICES.txt'].map(readShipped));
  process.stdout.write(texts.join('\n'));
  return 0;
}
