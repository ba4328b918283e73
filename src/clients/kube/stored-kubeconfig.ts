import { Refusal } from '../../base/problem.ts';
import * as kubectl from '../../model/commands/kubectl.ts';
import { ChoiceFault } from './kubeconfig-file.ts';
import { nameUserToActAs } from './kubeconfig-rules.ts';
import { logInAgain } from './login.ts';

/** No flag, variable or new login reaches a kubeconfig in a Secret or in the configuration, so its fixes name none. */

function fixFor(refusal: Refusal, storedIn: string, contextField: string): string {
  const { fix } = refusal.problem;
  if (refusal instanceof ChoiceFault) {
    if (refusal.contexts) return `For ${storedIn}, set ${contextField} to one of ${refusal.contexts}.`;
    return `Put a kubeconfig with a server, its CA and a token into ${storedIn}, as this prints one: ${kubectl.exportContext()}`;
  }
  if (fix === logInAgain)
    return `Put a login that needs no person, such as a ServiceAccount's token, into ${storedIn}.`;
  return `In ${storedIn}: ${fix === nameUserToActAs ? 'Set as.' : fix}`;
}

/** Throws `error` as a fault of what `storedIn` names. `contextField` is what chooses the context there. */
export function throwAsStored(error: unknown, storedIn: string, contextField = 'current-context'): never {
  if (!(error instanceof Refusal)) throw error;
  const { problem, retryAt } = error;
  const isNamed = problem.cause.includes(storedIn);
  const cause = isNamed ? problem.cause : `The kubeconfig in ${storedIn} cannot be used. ${problem.cause}`;
  throw new Refusal({ ...problem, cause, fix: fixFor(error, storedIn, contextField) }, { retryAt });
}
