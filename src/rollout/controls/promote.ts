import { sameJson } from '../../base/json.ts';
import { invalidArgument, Refusal } from '../../base/problem.ts';
import { listed, oneLine } from '../../base/text.ts';
import type { UpstreamStatus } from '../../model/api/release-status.ts';
import { controlsOf, type ImageRollout } from '../../model/api/rollout.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { withApprovals } from '../../model/gates/approval.ts';
import type { PromoteRequest } from '../../model/release/promote-request.ts';
import { describeVersions } from '../../model/release/promotion-waits.ts';
import { digestsIn } from '../../model/release/proofs.ts';
import { hasSameDigests, isDisplaced } from '../state.ts';
import { stateFrom } from '../stored-state.ts';
import { restrictionsOf } from './restrictions.ts';
import { type Steering, whyNothingIsWritten } from './steer.ts';

/** `landfall promote`. It goes by what the rollout's status shows of its upstreams, which may be in other clusters. */

export interface PromoteOptions {
  force?: boolean;
  reason?: string;
}

const nothing = (cause: string, fix: string): Refusal => new Refusal({ reason: 'NothingToPromote', cause, fix });

function upstreamsOf({ metadata, spec, status }: ImageRollout): [UpstreamStatus, ...UpstreamStatus[]] {
  const { namespace, name, generation } = metadata;
  if (!spec.from)
    throw nothing(`${name} follows no upstream.`, 'Name the rollout of the later stage, which has spec.from.');
  const [first, ...others] = status?.observedGeneration === generation ? (status?.upstreams ?? []) : [];
  if (first) return [first, ...others];
  const why = (status?.observedGeneration === generation && status?.cause) || 'No controller has seen its spec yet.';
  throw nothing(`${name} knows nothing of its upstream. ${why}`, landfall.steer(namespace, 'status', name));
}

function outlookOf(rollout: ImageRollout): string {
  const { approval: _approval, ...others } = rollout.spec.gates ?? {};
  const gates = Object.keys(others).map((gate) => `gates.${gate}`);
  const onceFree = gates.length > 0 ? `It must still pass ${listed(gates)}.` : 'It will be rolled out.';
  const unread = rollout.status?.conditions?.find(({ type, status }) => type === 'Resolved' && status === 'False');
  const onceRead =
    unread && `That is what it last saw there, and it is taken only if it still stands. ${unread.message}`;
  return whyNothingIsWritten(rollout, restrictionsOf(rollout)) ?? onceRead ?? onceFree;
}

export function promotion(rollout: ImageRollout, { force, reason }: PromoteOptions): Steering {
  const { metadata, spec, status } = rollout;
  const { namespace, name, annotations } = metadata;
  if (force && !reason?.trim()) throw invalidArgument('--force needs --reason.', 'Say why, for the record.');
  const upstreams = upstreamsOf(rollout);
  const [{ name: upstream, images, lastProofAt }] = upstreams;
  if (!images) throw nothing(`${upstream} has not written these images yet.`, 'Wait for it.');
  const versions = Object.fromEntries(images.map(({ name: entry, tag, digest }) => [entry, { tag, digest }]));
  const what = describeVersions(versions);
  const state = stateFrom(status);
  if (hasSameDigests(state.write, { images }) && isDisplaced(state.write)) {
    const cause = `${name} has written ${what} already, and another writer has replaced that.`;
    throw nothing(cause, `To write it again: ${landfall.steer(namespace, 'resume', name)}`);
  }
  if (hasSameDigests(state.write, { images }))
    return { set: {}, message: `${name} has ${what} already, as ${upstream} does. Nothing was changed.` };
  if (images.some((image) => state.images.find((own) => own.name === image.name)?.rejected?.includes(image.digest))) {
    const cause = `${what} was taken back here before, and a promotion does not bring it back.`;
    throw new Refusal({ reason: 'DigestRejected', cause, fix: landfall.steer(namespace, 'resume --retry', name) });
  }
  const lacking = upstreams.filter((one) => !one.proved || !sameJson(digestsIn(one.images ?? []), digestsIn(images)));
  const unproved = listed(lacking.map((one) => one.name));
  const states = lacking.map((one) => (one.state ? ` ${one.name} is ${one.state}.` : '')).join('');
  if (unproved && !force) {
    const fix = `Wait for a release that is proved. To take it unproved: ${landfall.promote(namespace, name, { force: true })}`;
    throw nothing(`${upstream} has ${what}, of which ${unproved} has no standing proof.${states}`, fix);
  }
  const after = [lastProofAt, state.promotedUpTo, new Date(0).toISOString()].filter(Boolean).sort().at(-1) ?? '';
  const request: PromoteRequest = {
    images: versions,
    after,
    forced: unproved ? oneLine(reason ?? '', 200) : undefined,
    withdrawnAt: lacking
      .flatMap((one) => one.withdrawnAt ?? [])
      .sort()
      .at(-1),
  };
  const digests = images.map(({ digest }) => digest);
  const approve = spec.gates?.approval === 'Manual' && withApprovals(controlsOf(annotations).approve, digests);
  return {
    set: { promote: JSON.stringify(request), ...(approve && { approve }) },
    message: `Promoted ${what} from ${upstream}${unproved ? ', with no proof' : ''}.${states} ${outlookOf(rollout)}`,
    reason,
  };
}
