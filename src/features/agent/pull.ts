import { second, timerDelay } from '../../base/duration.ts';
import { messageOf } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';
import { CriError, type CriImage, type CriPull, type ImageService } from '../../clients/cri/client.ts';
import type { AgentResult, AgentTask } from '../../model/api/node-image-set.ts';
import { splitReference } from '../../model/image/reference.ts';

export type ContainerRuntime = Pick<ImageService, 'socket' | 'status' | 'pull'>;
export type AgentLogin = NonNullable<CriPull['login']>;

/** A runtime knows one content under every digest that it was ever pulled by. */
function imageIdOf({ id, repoDigests }: CriImage, { image, digest }: AgentTask): string {
  const inRepository = repoDigests.filter((known) => known.startsWith(`${splitReference(image).name}@`));
  return repoDigests.find((known) => known.endsWith(`@${digest}`)) ?? inRepository.sort()[0] ?? id;
}

/** A registry may quote what it was sent. */
function withoutLogins(message: string, logins: readonly AgentLogin[]): string {
  const secrets = logins.flatMap(({ username, password }) => [
    Buffer.from(`${username}:${password}`).toString('base64'),
    password,
  ]);
  return secrets.filter(Boolean).reduce((text, secret) => text.replaceAll(secret, '***'), message);
}

/** As the kubelet does: each login in turn, and none only when there is none. */
async function pullWithAny(
  runtime: ContainerRuntime,
  task: AgentTask,
  logins: AgentLogin[],
  signal: AbortSignal,
): Promise<void> {
  const { image, namespace, sandbox } = task;
  const refusals: string[] = [];
  for (const login of logins.length > 0 ? logins : [undefined]) {
    try {
      return await runtime.pull({ image, namespace, sandbox, login }, signal);
    } catch (error) {
      if (signal.aborted || (error instanceof CriError && error.isDown)) throw error;
      refusals.push(messageOf(error));
    }
  }
  throw new Error(refusals.join('; '));
}

/** Reports what the runtime holds afterwards, since the answer to a pull means something else on each runtime. */
export async function carryOut(
  runtime: ContainerRuntime,
  task: AgentTask,
  logins: AgentLogin[],
  withdrawn: AbortSignal,
): Promise<AgentResult> {
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(), timerDelay(Date.now() + task.timeoutSeconds * second));
  withdrawn.addEventListener('abort', () => stop.abort());
  try {
    let held = task.policy === 'IfNotPresent' ? await runtime.status(task.image, stop.signal) : undefined;
    if (!held) await pullWithAny(runtime, task, logins, stop.signal);
    held ??= await runtime.status(task.image, stop.signal);
    if (held) return { state: 'Pulled', imageId: imageIdOf(held, task) };
    return { state: 'Failed', message: 'the runtime does not list the image that it has just pulled' };
  } catch (error) {
    if (stop.signal.aborted) return { state: 'TimedOut' };
    const state = error instanceof CriError && error.isDown ? 'RuntimeDown' : 'Failed';
    return { state, message: oneLine(withoutLogins(messageOf(error), logins), 1500) };
  } finally {
    clearTimeout(timer);
  }
}
