import { expect, test } from 'vitest';
import { ownKinds } from '../../controller/features.ts';
import { crdOf } from './crd.ts';

const kindDefinitions = await ownKinds();
function undescribed(schema, path) {
  const own = Object.entries(schema.properties ?? {}).flatMap(([name, field]) => [
    ...(field.description ? [] : [`${path}.${name}`]),
    ...undescribed(field, `${path}.${name}`),
  ]);
  return [
    ...own,
    ...[schema.items, schema.additionalProperties].flatMap((inner) => (inner ? undescribed(inner, path) : [])),
  ];
}

test.each(kindDefinitions)('kubectl explain has a text for every field of $kind', (definition) => {
  const schema = crdOf(definition).spec.versions[0].schema.openAPIV3Schema;
  expect(undescribed(schema, '')).toEqual(['.apiVersion', '.kind', '.metadata']);
});
