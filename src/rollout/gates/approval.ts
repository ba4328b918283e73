import { unique } from '../../base/collections.ts';
import { Refusal } from '../../base/problem.ts';
import { listed } from '../../base/text.ts';
import * as landfall from '../../model/commands/landfall.ts';
import { approvedDigests } from '../../model/gates/approval.ts';
import { shortDigests } from '../../model/image/reference.ts';
import type { Gate } from '../ports.ts';
import { needsController, newContent, noDigest, waiting } from './hold.ts';

export const approvalGate: Gate = {
  async check(pass, moves) {
    const approved = approvedDigests(pass.request.controls?.approve);
    const lacking = newContent(pass, moves).filter(({ version }) => !approved.includes(version.digest ?? ''));
    if (lacking.length === 0) return undefined;
    const nameless = lacking.find(({ version }) => !version.digest);
    if (nameless) throw new Refusal(noDigest(nameless, 'approval'));
    const images = unique(lacking.map(({ version }) => shortDigests(version.image)));
    const { namespace, owner } = pass.request;
    const digests = unique(lacking.flatMap(({ version }) => version.digest ?? []));
    return waiting({
      reason: 'AwaitingApproval',
      cause: `${listed(images)} ${images.length === 1 ? 'needs' : 'need'} an approval.`,
      fix: owner?.kind === 'ImageRollout' ? landfall.approve(namespace, owner.name, digests) : needsController,
    });
  },
};
