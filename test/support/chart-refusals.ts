import { image, labelled, pinned, shared, two, usual } from './chart-shapes.ts';
import { api, chartOf, deploymentText, oldDigest, web } from './files.ts';

export const tagAsLabel = chartOf({ image }, labelled(usual));

export const refusals = [
  {
    when: 'the tag is a label and nothing takes a digest',
    files: tagAsLabel,
    reason: 'RenderInvalid',
    cause: /labels\.version of Deployment api .* not a valid label/,
    fix: /alone: name the image without its digest\.$/,
  },
  {
    when: 'a version check cannot read a digest',
    files: chartOf({ image }, `{{ if semverCompare \`>=1\` .Values.image.tag }}${usual}{{ end }}`),
    reason: 'RenderInvalid',
    cause: /rendering fails.*semantic version/i,
  },
  {
    when: 'the tag would reach a variable as a number',
    files: chartOf(
      { image },
      {
        'app.yaml': deploymentText('api', `"${usual}"`, { more: 'env: [{name: V, value: {{ .Values.image.tag }} }]' }),
      },
    ),
    images: [`${api}:1.10`],
    reason: 'RenderInvalid',
    cause: /env\[0\]\.value .* must be text/,
  },
  {
    when: 'the tag is in the selector',
    files: chartOf(
      { image },
      { 'app.yaml': deploymentText('api', `"${usual}"`).replaceAll('app: api', 'app: v{{ .Values.image.tag }}') },
    ),
    images: [`${api}:1.10`],
    reason: 'RenderInvalid',
    cause: /selector cannot change/,
  },
  {
    when: 'the named values are not the ones that the chart reads',
    files: chartOf({ server: { image } }, usual.replaceAll('.image', '.server.image')),
    images: [{ image: pinned, at: { helm: { repository: 'image.name', tag: 'image.tag' } } }],
    reason: 'WriteHasNoEffect',
    cause: /would still have .*api:1\.0\.0/,
    fix: /Name server\.image\.tag instead/,
  },
  {
    when: 'a value is given where its name belongs',
    files: chartOf({ image }, usual),
    images: [{ image: pinned, at: { helm: { tag: '1.10' } } }],
    reason: 'WriteHasNoEffect',
    cause: /looks like a tag/,
  },
  {
    when: 'the template has the image in it',
    files: chartOf({ image }, `${api}:1.0.0`),
    reason: 'WriteHasNoEffect',
    cause: /No value feeds it/,
  },
  {
    when: 'two images want one value',
    files: shared,
    images: [`${api}:2`, `${web}:3`],
    reason: 'TargetConflict',
    cause: /one value, tag/,
  },
  {
    when: 'two pinned images want one value',
    files: shared,
    images: [pinned, `${web}:1.10@${oldDigest}`],
    reason: 'TargetConflict',
    cause: /one value, tag/,
  },
  {
    when: 'one image must stay, and shares its value',
    files: shared,
    images: [`${api}:2`, `${web}:1.0.0`],
    reason: 'TargetConflict',
    cause: /one value, tag/,
  },
  {
    when: "the digest would reach another repository's image",
    files: shared,
    reason: 'RenderInvalid',
    cause: /Deployment web .* another image's/,
  },
  {
    when: 'an anchor carries the digest to another image',
    files: chartOf(
      `api: {repository: ${api}, tag: &release 1.0.0}\nweb: {repository: ${web}, tag: *release}\n`,
      two(usual.replaceAll('.image', '.api'), usual.replaceAll('.image', '.web')),
    ),
    reason: 'RenderInvalid',
    cause: /Deployment web .* another image's/,
  },
  {
    when: 'a stronger file hides the edited one',
    files: { ...chartOf({ image }, usual), 'prod.yaml': { image: { tag: '1.1.0' } } },
    request: { file: 'values.yaml', helm: { valuesFiles: ['prod.yaml'] } },
    reason: 'WriteHasNoEffect',
    cause: /image\.tag is also set in prod\.yaml/,
  },
  {
    when: "one item would replace the chart's whole list",
    files: chartOf({ jobs: [{ name: 'a', image: `${api}:1` }] }, '{{ (index .Values.jobs 0).image }}'),
    request: { file: 'prod.yaml' },
    reason: 'WriteHasNoEffect',
    cause: /replaces lists whole/,
  },
  {
    when: 'the chart does not use the image',
    files: chartOf({ image }, usual),
    images: [`${api}x:2`],
    reason: 'ImageNotInTarget',
    cause: /Did you mean .*shop\/api\?/,
  },
].map((row) => ({ images: [pinned], request: {}, fix: /./, ...row }));
