export interface ExpiringLogin<T> {
  credential(): Promise<T>;
  /** Forgets a credential that the server refused. */
  drop(refused: T): void;
}

/** Fetches once for all who ask, and again when the credential expires or is refused. */
export function expiringLogin<T extends { expiresAt?: number }>(fetchCredential: () => Promise<T>): ExpiringLogin<T> {
  let current: T | undefined;
  let pending: Promise<T> | undefined;
  return {
    async credential() {
      if (current && Date.now() < (current.expiresAt ?? Number.POSITIVE_INFINITY)) return current;
      pending ??= fetchCredential().finally(() => {
        pending = undefined;
      });
      current = await pending;
      return current;
    },
    drop(refused) {
      if (current === refused) current = undefined;
    },
  };
}
