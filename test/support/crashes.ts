import { isWrite, startReplica } from './replicas.ts';
import { witnessFor } from './witness.ts';

export const bothSidesOf = (...points) => points.flatMap((point) => [`before ${point}`, `after ${point}`]);

function pointOf({ method, plural, body }) {
  if (plural === 'applications') return body.spec ? 'PATCH applications' : 'asking for a refresh';
  if (plural !== 'imagerollouts') return `${method} ${plural}`;
  const { phase, attempt = {} } = body.status;
  return `saving ${attempt.restores || attempt.failure ? 'rollback ' : ''}${attempt.stage} ${phase}`;
}

/** A controller that, once armed, is killed at each point that it has not been killed at yet, and started again. */
export class Crashes {
  readonly witness;
  /** Since it was last armed. */
  killedAt = [];
  #wanted = (_point) => false;
  #replica;

  constructor(readonly site) {
    this.witness = witnessFor(site);
  }

  async start(enable = []) {
    const around = async (call, send) => {
      const dieAt = async (moment) => {
        if (isWrite(call) && (await this.killAt(`${moment} ${pointOf(call)}`))) throw new Error('killed');
      };
      await dieAt('before');
      // A write that was refused has no "after".
      if ((await this.witness.pass(call, send)) < 300) await dieAt('after');
    };
    this.#replica = await startReplica(this.site, { enable, restart: true, around });
  }

  arm(wanted = (_point) => true) {
    [this.#wanted, this.killedAt] = [wanted, []];
  }

  isDue(point: string) {
    return this.#wanted(point) && !this.killedAt.includes(point);
  }

  /** Resolves with whether it killed. */
  async killAt(point: string) {
    if (!this.isDue(point)) return false;
    this.killedAt.push(point);
    await this.#replica.process.stop('SIGKILL');
    return true;
  }
}
