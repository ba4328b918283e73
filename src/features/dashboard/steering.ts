import * as z from 'zod';
import { isoTime } from '../../base/duration.ts';
import { invalidArgument } from '../../base/problem.ts';
import { validate } from '../../model/api/fields.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { applySteering, type Steered } from '../../rollout/controls/apply-steering.ts';
import { approval, type Decision, resumption, suspension, undoing } from '../../rollout/controls/steer.ts';
import type { Verb } from './model.ts';
import { shownAttempts } from './rollout-card.ts';
import type { DashboardContext } from './sources.ts';

const objectName = z.string().regex(/^[a-z0-9][a-z0-9.-]*$/);
const requestSchema = z.object({
  namespace: objectName,
  name: objectName,
  verb: z.enum(['approve', 'suspend', 'resume', 'undo']),
  attempt: z.string().optional(),
});

const decisions: Record<Verb, Decision> = {
  approve: (rollout) => approval(rollout, []),
  suspend: suspension,
  resume: (rollout) => resumption(rollout, false, isoTime(Date.now())),
  undo: (rollout) => undoing(rollout, false, isoTime(Date.now())),
};

/** Does what the command of that name does, but only to the attempt that the person was looking at. */
export async function steerFromPage({ api, namespace: scope }: DashboardContext, body: unknown): Promise<Steered> {
  const { namespace, name, verb, attempt } = validate(requestSchema, body, 'The request');
  if (scope && namespace !== scope)
    throw invalidArgument(`Only namespace ${scope} is served.`, landfall.serveAllNamespaces());
  return applySteering(api, { namespace, name }, (rollout) => {
    if (verb === 'suspend' || attempt === shownAttempts(rollout.status)) return decisions[verb](rollout);
    throw invalidArgument(`${name} has moved on to another attempt, so nothing was changed.`, 'Look again.');
  });
}
