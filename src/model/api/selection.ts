import * as z from 'zod';
import { flag, text } from './fields.ts';

export const selectionSchema = z.object({
  semver: text('A version range, such as ^1.4 or ">=1.2, <2". It limits the candidates under any order.')
    .max(1024)
    .optional(),
  bump: z
    .enum(['patch', 'minor', 'major'])
    .describe('The largest step from the running tag. It limits the candidates under any order.')
    .optional(),
  order: z
    .enum(['semver', 'numeric', 'alphabetical', 'newest-build'])
    .describe('How candidates are ranked; the highest wins. Default semver.')
    .optional(),
  allow: text('Only tags in which this RE2 pattern is found. It is not anchored.').max(1024).optional(),
  extract: text('The part of the tag to rank by, from the groups of allow: $1 or $name.').max(256).optional(),
  ignore: z
    .array(text('A glob over the whole tag: *, ?, [a-z] and [^a].').max(256))
    .max(100)
    .describe('Tags that never win.')
    .optional(),
  flavour: text(
    'The suffix to stay on, such as alpine. Default: that of the running tag. With "none", a suffix is a prerelease.',
  )
    .max(128)
    .optional(),
  platforms: z
    .array(text('os/architecture[/variant].').max(64))
    .max(20)
    .describe("A tag must have a build for each of these. Default: the platforms of the target's nodes.")
    .optional(),
  allowDowngrade: flag('Lets a tag older than the running one win.'),
});

export type Selection = z.infer<typeof selectionSchema>;
