import { withinBudget } from '../../../base/budget.ts';
import { groupBy } from '../../../base/collections.ts';
import { invalidArgument, Refusal } from '../../../base/problem.ts';
import { oneLine } from '../../../base/text.ts';
import type { FileToCommit } from '../../../clients/git/commits.ts';
import { checkBranch } from '../../../clients/git/names.ts';
import { checkPushOptions, pushRejected } from '../../../clients/git/push.ts';
import type { Checkout, Signing } from '../../../clients/git/types.ts';
import { secretValue } from '../../../clients/kube/secrets.ts';
import { fluxTitle, followedBranch } from '../../../model/api/flux.ts';
import { keyOf } from '../../../model/api/objects.ts';
import { decode } from '../../../model/edit/encoding.ts';
import type { ImageContext } from '../context.ts';
import { withFluxFixes } from '../fixes.ts';
import type { ImageAutomation } from '../kinds.ts';
import { withMarkersSet } from '../markers.ts';
import { requireSecret } from '../secrets.ts';
import type { Destination } from './destination.ts';
import { choicesFor, type MarkedImage } from './marked-images.ts';

/** Makes a run's one commit, and pushes it as `spec.git.push` says. */

/** The file with those images set. */
export function editedFile(
  { tree, executables }: Checkout,
  path: string,
  images: readonly MarkedImage[],
): FileToCommit {
  const { text, encode } = decode(tree.read(path) ?? Buffer.alloc(0));
  return { path, content: encode(withMarkersSet(path, text, choicesFor(images))), executable: executables.has(path) };
}

async function signingOf(
  { cluster }: ImageContext,
  { metadata }: ImageAutomation,
  { git, source, pushBranch }: Destination,
): Promise<Signing | undefined> {
  const { signingKey } = git.commit;
  const { verify } = source.spec;
  if (!signingKey && verify && verify.mode !== 'Tag' && followedBranch(source) === pushBranch) {
    const cause = `${fluxTitle(source)} takes only signed commits, and an unsigned one would stop all that it deploys.`;
    throw new Refusal({
      reason: 'SigningFailed',
      cause,
      fix: 'Name a key that it trusts in spec.git.commit.signingKey.',
    });
  }
  if (!signingKey) return undefined;
  const secret = await requireSecret(
    cluster,
    { namespace: metadata.namespace, ...signingKey.secretRef },
    'spec.git.commit.signingKey',
  );
  const [key, phrase] = signingKey.type === 'ssh' ? ['identity', 'password'] : ['git.asc', 'passphrase'];
  const privateKey = secretValue(secret, key);
  if (privateKey) return { privateKey, passphrase: secretValue(secret, phrase) ?? '' };
  const cause = `Secret ${keyOf(secret.metadata)} has no ${key}.`;
  throw new Refusal({
    reason: 'SigningFailed',
    cause,
    fix: `Put the private key there, and its passphrase under ${phrase}.`,
  });
}

export async function makeCommit(
  context: ImageContext,
  automation: ImageAutomation,
  destination: Destination,
  { parent, images, message }: { parent: string; images: readonly MarkedImage[]; message: string },
): Promise<string> {
  const { repository, git } = destination;
  const signing = await signingOf(context, automation, destination);
  const files = await repository.withCheckout(parent, (checkout) =>
    withinBudget(async () =>
      [...groupBy(images, ({ file }) => file)].map(([path, own]) => editedFile(checkout, path, own)),
    ),
  );
  const { name = '', email } = git.commit.author;
  const [commit = ''] = await withFluxFixes(
    repository.commits.make(parent, [{ files, message, author: { name, email }, signing }]),
  );
  return commit;
}

/** Whether the commit is by the automation's author. */
export async function isOwnCommit({ repository, git }: Destination, commit: string): Promise<boolean> {
  const text = await repository.clone.run(['cat-file', 'commit', commit]);
  return /^committer .*<(.*)>/m.exec(text)?.[1] === git.commit.author.email;
}

export interface PushSettings {
  options: string[];
  /** Where `push.refspec` sends the commit too. */
  second?: { ref: string; isForced: boolean };
}

/** Throws for settings that cannot be followed, before anything is pushed. */
export function pushSettingsOf({
  git,
  pushBranch,
  checkoutBranch,
}: Pick<Destination, 'git' | 'pushBranch' | 'checkoutBranch'>): PushSettings {
  const { refspec, options: given = {} } = git.push ?? {};
  const options = Object.entries(given).map(([key, value]) => `${key}=${value}`);
  checkPushOptions(options);
  if (!refspec) return { options };
  const [, force, from = '', ref = ''] = /^(\+?)([^:]*):(refs\/[^:]+)$/.exec(refspec) ?? [];
  if (!['HEAD', `refs/heads/${pushBranch}`].includes(from))
    throw invalidArgument(
      `spec.git.push.refspec, "${oneLine(refspec, 200)}", does not send the branch that is pushed to one whole ref.`,
      `Write it like refs/heads/${pushBranch}:refs/for/main.`,
    );
  checkBranch(ref);
  // Flux forces whenever it pushes to another branch than it checks out. That one is never forced here.
  const isForced = (force === '+' || pushBranch !== checkoutBranch) && ref !== `refs/heads/${checkoutBranch}`;
  return { options, second: { ref, isForced } };
}

export async function pushToRefspec(
  { repository }: Destination,
  { options, second }: PushSettings,
  commit: string,
): Promise<void> {
  if (!second) return;
  const { ref, isForced } = second;
  const replaces = isForced ? (await repository.refs([ref])).get(ref) : undefined;
  const { rejection } = await repository.pushRef({ commit, ref, replaces, options });
  // Gerrit's answer to a commit that it has.
  if (!rejection || /no new changes/.test(rejection.why)) return;
  throw pushRejected(
    repository.url,
    ref,
    rejection,
    'Mend what the server reported, or correct spec.git.push.refspec.',
  );
}
