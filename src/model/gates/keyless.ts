import { crypto, type X509Certificate } from '@sigstore/core';
import { verifyCertificateChain } from '@sigstore/verify/dist/key/certificate.js';
import { verifySCTs } from '@sigstore/verify/dist/key/sct.js';
import { getTLogTimestamp, getTSATimestamp } from '@sigstore/verify/dist/timestamp/index.js';
import { verifiesWithCurveHash } from './cosign.ts';
import type { Evidence } from './evidence.ts';
import { isEntryFor, isFromOneOf, verifyInclusion } from './log-entries.ts';
import { parseTimestamp } from './timestamp.ts';
import type { TrustMaterial } from './trusted-roots.ts';

/**
 * The library's checks are called one by one. Its `Verifier` refuses a signature for any log entry or timestamp that
 * the root does not know, and cannot say whether the signature or the root is at fault.
 */

export interface Fault {
  /** What is `unverifiable` may be good: a newer root, or a newer Landfall, could tell. */
  kind: 'invalid' | 'unverifiable';
  why: string;
}

/** What the log entries, or the timestamps, come to. */
interface TimeEvidence {
  count: number;
  times: Date[];
  /** Of those that do not count. */
  faults: Fault[];
}

const invalid = (why: string): Fault => ({ kind: 'invalid', why });
const unverifiable = (why: string): Fault => ({ kind: 'unverifiable', why });

/** The library refuses by throwing, and so does its parser. */
function ifItPasses<T>(check: () => T): T | undefined {
  try {
    return check();
  } catch {
    return undefined;
  }
}

function checkLogEntries(evidence: Evidence, { tlogs }: TrustMaterial): TimeEvidence {
  const found: TimeEvidence = { count: 0, times: [], faults: [] };
  const faultOf = (entry: Evidence['logEntries'][number]): Fault | undefined => {
    if (!isFromOneOf(entry, tlogs)) return unverifiable('it is in a log that the trusted root lacks');
    try {
      verifyInclusion(entry, tlogs);
    } catch {
      return invalid('the log does not vouch for its entry');
    }
    const isOwn = isEntryFor(entry, evidence);
    if (isOwn === undefined)
      return unverifiable('its log entry is of a kind, or has a hash, that Landfall does not know');
    return isOwn ? undefined : invalid('its log entry is for another signature');
  };
  for (const entry of evidence.logEntries) {
    const fault = faultOf(entry);
    if (fault) {
      found.faults.push(fault);
      continue;
    }
    found.count++;
    // Only a promise signs the time, and Rekor v2 gives none.
    const time = getTLogTimestamp(entry)?.timestamp;
    if (time) found.times.push(time);
  }
  return found;
}

function checkTimestamps({ timestamps, signature, envelope }: Evidence, root: TrustMaterial): TimeEvidence {
  const authorities = root.timestampAuthorities;
  const results = timestamps.map((bytes): Date | Fault => {
    try {
      const timestamp = parseTimestamp(bytes);
      if (!authorities.some(({ certChain }) => certChain[0]?.serialNumber.equals(timestamp.signerSerialNumber)))
        return unverifiable('its timestamp is by an authority that the trusted root lacks');
      return getTSATimestamp(timestamp, envelope ?? signature, authorities).timestamp;
    } catch {
      return invalid('its timestamp does not verify');
    }
  });
  const times = results.filter((result) => result instanceof Date);
  return { count: times.length, times, faults: results.flatMap((result) => (result instanceof Date ? [] : result)) };
}

function chainAt(time: Date, certificate: X509Certificate, root: TrustMaterial): X509Certificate[] | undefined {
  return ifItPasses(() => verifyCertificateChain(time, certificate, root.certificateAuthorities));
}

function isSignedByCertificate({ certificate, signedBytes, signature }: Evidence): boolean | undefined {
  return ifItPasses(() => {
    const key = crypto.createPublicKey(certificate.publicKey);
    return crypto.verify(signedBytes, key, signature) || verifiesWithCurveHash(signedBytes, key, signature);
  });
}

/** The OID 1.3.6.1.5.5.7.3.3, in DER. */
const codeSigning = Buffer.from('06082b06010505070303', 'hex');

/** As in Go, a certificate that states no extended usage may have any. */
function maySignCode(certificate: X509Certificate): boolean {
  return certificate.extension('2.5.29.37')?.value.includes(codeSigning) ?? true;
}

/** A root demands what it has: an entry if it has logs, and an SCT if it has certificate logs. A time is always needed. */
function faultUnder(root: TrustMaterial, evidence: Evidence, issuer: X509Certificate): Fault | undefined {
  const { certificate } = evidence;
  const logged = checkLogEntries(evidence, root);
  if (root.demandsLogEntry && logged.count === 0)
    return logged.faults[0] ?? invalid('it is in no transparency log, which its trusted root demands');
  const stamped = checkTimestamps(evidence, root);
  const times = [...logged.times, ...stamped.times];
  if (times.length === 0)
    return stamped.faults[0] ?? logged.faults[0] ?? invalid('no log or timestamp authority proves when it was made');
  if (!times.every((time) => chainAt(time, certificate, root)))
    return invalid('its certificate was not valid when it was made');
  if (!root.demandsSct) return undefined;
  const receipts = ifItPasses(() => verifySCTs(certificate, issuer, root.ctlogs));
  if (!receipts) return unverifiable('no certificate log of the trusted root vouches for its certificate');
  return receipts.length > 0 ? undefined : invalid('its certificate has no SCT, which its trusted root demands');
}

/**
 * `undefined` when the certificate's holder signed these bytes while it was valid. One root must prove it all, so that
 * one party's clock cannot revive another's certificate. Who the holder is, and what the bytes say, is not judged here.
 */
export function verifyEvidence(evidence: Evidence, roots: readonly TrustMaterial[]): Fault | undefined {
  const { certificate } = evidence;
  if (!isSignedByCertificate(evidence)) return invalid("it was not made with its certificate's key");
  if (!maySignCode(certificate)) return invalid('its certificate is not for signing code');
  let firstFault: Fault | undefined;
  for (const root of roots) {
    const issuer = chainAt(certificate.notBefore, certificate, root)?.[1];
    if (!issuer) continue;
    const fault = faultUnder(root, evidence, issuer);
    if (!fault) return undefined;
    firstFault ??= fault;
  }
  return firstFault ?? unverifiable('its certificate is from an authority that no trusted root has');
}
