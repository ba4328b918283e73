import { invalidArgument } from '../../../base/problem.ts';
import { oneLine } from '../../../base/text.ts';

/** These only describe a push or its review. Others may vote, merge, set a pipeline's variables or make a repository public. */
const descriptive =
  /^(ci\.skip|merge_request\.(create|draft|title|description|label|assign|milestone)|topic|title|description|hashtag|t|reviewer|r|cc|notify|wip|ready)(=|$)/;

/** A login that was lent for a commit is not lent for all that its account may do. */
export function checkLentOptions(options: readonly string[], credentialsFrom: string): void {
  const other = options.find((option) => !descriptive.test(option));
  if (other === undefined) return;
  const cause = `The push option "${oneLine(other, 200)}" is not sent with the login in ${credentialsFrom}, which is not the rollout's own.`;
  throw invalidArgument(cause, 'Drop the option, or give the rollout a login of its own with git.secretRef.');
}
