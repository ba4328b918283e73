import { parseDuration } from '../../base/duration.ts';
import type { Gates } from '../../model/api/gates.ts';
import type { Gate } from '../ports.ts';
import { ageGate } from './age.ts';
import { approvalGate } from './approval.ts';
import { provenanceGate } from './provenance.ts';
import { signatureGate } from './signature.ts';
import { windowGate } from './window.ts';

/** In this order, so that nobody is asked to approve an image that is unsigned or may yet be withdrawn. */
export function gatesOf({ signature, provenance, minAge = '0', approval, windows = [] }: Gates): Gate[] {
  const minAgeMs = parseDuration(minAge);
  return [
    ...(signature ? [signatureGate(signature)] : []),
    ...(provenance ? [provenanceGate(provenance, signature?.repository)] : []),
    ...(minAgeMs > 0 ? [ageGate(minAgeMs)] : []),
    ...(approval === 'Manual' ? [approvalGate] : []),
    ...(windows.length > 0 ? [windowGate(windows)] : []),
  ];
}
