import * as z from 'zod';
import { flag, text, time } from './fields.ts';

const requesterFields = {
  by: text('Who asked, as the API server named them to the command, or unknown.'),
  manager: text('Where no command was used: the field manager that made the change.').optional(),
};

const restrictionSchema = z.object({
  kind: text('Pause or Freeze.'),
  namespace: text('The namespace of the RolloutFreeze, or of the pause switch.'),
  name: text('Its name.'),
  uid: text('Its UID.'),
  reason: text('Why it was asked for.').optional(),
  ...requesterFields,
  until: time('When it ends by itself.').optional(),
  allowsHotfixes: flag('A hotfix may pass it.'),
});

const requestSchema = z.object({
  id: text('Names the request.'),
  time: time('When a command made it, or else when the controller noticed it.'),
  event: text('approve, hotfix, promote, undo, suspend, resume, retry, freeze, unfreeze, pause or unpause.'),
  ...requesterFields,
  reason: text('The reason that was given.').optional(),
  source: text('For a freeze or the pause: NAMESPACE/NAME of its object.').optional(),
  changes: z.array(text('An image or a digest.')).describe('Up to 10 of the images that it is for.').optional(),
});

/** What people have asked of a rollout. The controller keeps these beside the pipeline's state. */
export const controlStatusFields = {
  restrictions: z
    .array(restrictionSchema)
    .describe('The pause and the freezes that cover it now, whether or not an image waits; the 10 strictest.')
    .optional(),
  requests: z.array(requestSchema).describe('The last 30 requests, with who asked, newest first.').optional(),
  recorded: z
    .object({
      controls: z.array(text('A hash.')).describe('The values of the annotations that steer it.').optional(),
      notes: z.array(text('An ID.')).describe('The entries of landfall.dev/asked-by.').optional(),
    })
    .describe('What is in requests already, so that nothing is recorded twice.')
    .optional(),
};

export type Restriction = z.infer<typeof restrictionSchema>;
export type RecordedRequest = z.infer<typeof requestSchema>;
export type Requester = Pick<RecordedRequest, 'by' | 'manager'>;
export type ControlStatus = z.infer<z.ZodObject<typeof controlStatusFields>>;
