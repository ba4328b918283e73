import { minute, second } from '../../../base/duration.ts';
import { messageOf } from '../../../base/problem.ts';
import { type Credential, type Login, LoginUnavailable, type RegistryAccess } from '../login.ts';

export interface IssuedCredential {
  credential: Credential | undefined;
  /** When it stops working, if its issuer says. It is renewed before then. */
  expiresAt?: number;
}

interface HeldCredential extends IssuedCredential {
  issuedAt: number;
  renewAt: number;
}

export interface Renewal {
  id: string;
  label: string;
  /** How long an answer is reused at most. */
  reuseMs?: number;
  issue(registry?: RegistryAccess): Promise<IssuedCredential>;
}

const failureMs = 30 * second;
/** Registries refuse good logins too, for a repository that does not exist. That must not run a program at each poll. */
const benefitOfDoubtMs = 10 * minute;

/** A login that a program or a cloud issues: once for all who ask, and again when it is about to expire. */
export function renewingLogin({ id, label, reuseMs = Number.POSITIVE_INFINITY, issue }: Renewal): Login {
  let held: HeldCredential | undefined;
  let failure: { error: LoginUnavailable; until: number } | undefined;
  let renewing: Promise<void> | undefined;

  async function renew(registry?: RegistryAccess): Promise<void> {
    try {
      const issued = await issue(registry);
      const issuedAt = Date.now();
      const lifetime = Math.max(second, (issued.expiresAt ?? Number.POSITIVE_INFINITY) - issuedAt);
      // Whoever has no login yet may be given one at any time.
      const keepMs = issued.credential ? Math.min(reuseMs, lifetime * 0.8) : failureMs;
      [held, failure] = [{ ...issued, issuedAt, renewAt: issuedAt + keepMs }, undefined];
    } catch (error) {
      failure = { error: new LoginUnavailable(messageOf(error)), until: Date.now() + Math.min(failureMs, reuseMs) };
    }
  }

  return {
    id,
    label,
    async credential(registry) {
      if (Date.now() >= Math.max(held?.renewAt ?? 0, failure?.until ?? 0)) {
        renewing ??= renew(registry).finally(() => {
          renewing = undefined;
        });
        await renewing;
      }
      // A failed renewal does no harm while the old login lasts.
      if (failure && Date.now() >= (held?.expiresAt ?? 0)) throw failure.error;
      return held?.credential;
    },
    refused(credential, { workedBefore }) {
      if (held?.credential !== credential) return true;
      if (!workedBefore && Date.now() - held.issuedAt < benefitOfDoubtMs) return false;
      held = undefined;
      return true;
    },
  };
}
