import { expect, test } from 'vitest';
import { chooseTag } from '../../src/clients/registry/choose.ts';
import { lookups } from '../support/lookups.ts';
import { memoryRegistry } from '../support/memory-registry.ts';
import { ciBuilds, namesWithoutVersion } from '../support/tag-lists/builds.ts';
import { catalogueImages } from '../support/tag-lists/catalogues.ts';
import { officialImages } from '../support/tag-lists/official.ts';
import { homeServerImages, vendorImages } from '../support/tag-lists/vendors.ts';

function publish(registry, entries: string[]) {
  const images = new Map();
  for (const entry of entries) {
    const [, tag, day, same] = /^([^@=]+)(?:@(.+)|=(.+))?$/.exec(entry);
    images.set(tag, images.get(same) ?? { version: tag, created: day && `${day}T00:00:00Z` });
    const { version, created } = images.get(tag);
    registry.push(tag, version, 'amd64', { created });
  }
}

const lists = [
  ...officialImages,
  ...vendorImages,
  ...homeServerImages,
  ...catalogueImages,
  ...ciBuilds,
  ...namesWithoutVersion,
];

test.each(lists)('%s: from %s', async (_publisher, running, asked, tags, answer) => {
  using registry = await memoryRegistry();
  publish(registry, [running, ...tags.split(' ')]);
  const selection = typeof asked === 'string' ? { semver: asked } : asked;
  const request = { repository: registry.repository, selection, platforms: async () => [] };
  const answerFrom = (tag: string) =>
    chooseTag(lookups().lookup(), { ...request, running: tag }).then(
      (choice) => [choice.tag, ...choice.warnings.map(({ reason }) => reason)].join(' '),
      (error) => error.problem?.reason ?? Promise.reject(error),
    );
  const [runningTag] = running.split('@');
  expect(await answerFrom(runningTag)).toBe(answer);

  registry.tags.reverse();
  expect(await answerFrom(runningTag), 'in another order of listing').toBe(answer);

  const [winner] = answer.split(' ');
  if (registry.tags.includes(winner)) expect(await answerFrom(winner), 'once it runs').toBe(answer);
});
