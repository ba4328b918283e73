/** What the tests of Argo Rollouts and of Flagger share. */

export async function twoVersions(site) {
  const [one, two] = await Promise.all([site.push(site.image('api:1'), 'one'), site.push(site.image('api:2'), 'two')]);
  return { one, two };
}

/** A command's JSON, with its exit code. */
export async function run(site, ...args: string[]) {
  const { code, json } = await site.landfall(...args, '-o', 'json');
  return { code, ...json };
}

export async function verdictsOf(site, ...target: string[]) {
  return (await run(site, 'check', ...target)).items.map(({ kind, name, verdict }) => `${kind} ${name} ${verdict}`);
}

export const withoutKinds = (rules, plural: string) => rules.filter(({ resources }) => !resources?.includes(plural));
