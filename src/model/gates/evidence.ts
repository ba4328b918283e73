import { bundleFromJSON, type TransparencyLogEntry } from '@sigstore/bundle';
import { dsse, X509Certificate } from '@sigstore/core';
import { parseJson, textAt, valueAt } from '../../base/json.ts';
import { inToto, type Signature, type Statement, simpleStatement, statementIn } from './statements.ts';

/** A keyless signature of any form, as it came. None of it is checked yet. */
export interface Evidence {
  certificate: X509Certificate;
  signature: Buffer;
  payload: Buffer;
  /** The payload, in an envelope's encoding if it has one. */
  signedBytes: Buffer;
  /** The layer of an `.att` tag. cosign has all of it timestamped and logged, and not only its signature. */
  envelope?: Buffer;
  logEntries: TransparencyLogEntry[];
  /** RFC 3161 responses. */
  timestamps: Buffer[];
}

export interface Reading {
  statement: Statement;
  /** Absent where it was signed with a key. Throws for a form that is malformed or unknown. */
  readEvidence?: () => Evidence;
}

const knownBundle = /^application\/vnd\.dev\.sigstore\.bundle(\+json;version=0\.[123]|\.v0\.3\+json)$/;
/** Each costs a few signature checks, and anyone who may push can add more. */
const mostProofs = 5;
const largestDer = 32 * 1024;

const decoded = (base64 = ''): Buffer<ArrayBuffer> => Buffer.from(base64, 'base64');
const annotation = (annotations: unknown, name: string): string | undefined =>
  textAt(annotations, `dev.sigstore.cosign/${name}`);

function parseCertificate(certificate: string | Buffer | undefined): X509Certificate {
  if (!certificate?.length || certificate.length > largestDer) throw new Error('its certificate is empty or too large');
  return X509Certificate.parse(typeof certificate === 'string' ? certificate : Buffer.from(certificate));
}

const bounded = (timestamps: Buffer[]): Buffer[] =>
  timestamps.filter(({ length }) => length <= largestDer).slice(0, mostProofs);

/** The annotation `bundle` is a log's signed promise, and no Sigstore bundle. */
function promisedEntry(promise: unknown): TransparencyLogEntry {
  const canonicalizedBody = decoded(textAt(promise, 'Payload', 'body'));
  const body = parseJson(canonicalizedBody.toString());
  return {
    canonicalizedBody,
    kindVersion: { kind: textAt(body, 'kind') ?? '', version: textAt(body, 'apiVersion') ?? '' },
    logId: { keyId: Buffer.from(textAt(promise, 'Payload', 'logID') ?? '', 'hex') },
    logIndex: String(valueAt(promise, ['Payload', 'logIndex'])),
    integratedTime: String(valueAt(promise, ['Payload', 'integratedTime'])),
    inclusionPromise: { signedEntryTimestamp: decoded(textAt(promise, 'SignedEntryTimestamp')) },
    inclusionProof: undefined,
  };
}

/** The annotation `chain` is left out: only a trusted root can say who may issue a certificate. */
function readAnnotations(
  annotations: unknown,
  signed: Pick<Evidence, 'signature' | 'payload' | 'signedBytes' | 'envelope'>,
): Reading['readEvidence'] {
  const certificate = annotation(annotations, 'certificate');
  if (!certificate) return undefined;
  return () => {
    const promise = parseJson(annotation(annotations, 'bundle') ?? '');
    const timestamp = textAt(parseJson(annotation(annotations, 'rfc3161timestamp') ?? ''), 'SignedRFC3161Timestamp');
    return {
      ...signed,
      certificate: parseCertificate(certificate),
      logEntries: promise ? [promisedEntry(promise)] : [],
      timestamps: bounded(timestamp ? [decoded(timestamp)] : []),
    };
  };
}

/** What a bundle holds besides its content. */
function materialOf(bundle: unknown): Pick<Evidence, 'certificate' | 'logEntries' | 'timestamps'> {
  const mediaType = textAt(bundle, 'mediaType') ?? '';
  if (!knownBundle.test(mediaType)) throw new Error(`its media type is ${mediaType || 'missing'}`);
  const { content, tlogEntries, timestampVerificationData } = bundleFromJSON(bundle).verificationMaterial;
  // `bundleFromJSON` has refused an entry that lacks its log or kind.
  const entries = tlogEntries as TransparencyLogEntry[];
  const chain = content.$case === 'x509CertificateChain' ? content.x509CertificateChain.certificates : [];
  const leaf = content.$case === 'certificate' ? content.certificate : chain[0];
  return {
    certificate: parseCertificate(leaf?.rawBytes),
    logEntries: entries.slice(0, mostProofs),
    timestamps: bounded(timestampVerificationData?.rfc3161Timestamps.map((one) => one.signedTimestamp) ?? []),
  };
}

/** The statement and the signed bytes come from one buffer, so what is believed is what is verified. */
function openEnvelope(
  envelope: unknown,
): { statement: Statement; signed: Pick<Evidence, 'signature' | 'payload' | 'signedBytes'> } | undefined {
  const payload = decoded(textAt(envelope, 'payload'));
  const statement = textAt(envelope, 'payloadType') === inToto ? statementIn(payload) : undefined;
  if (!statement) return undefined;
  const signature = decoded(textAt(envelope, 'signatures', 0, 'sig'));
  return { statement, signed: { signature, payload, signedBytes: dsse.preAuthEncoding(inToto, payload) } };
}

/** `undefined` for what says nothing of an image. */
export function readSignature(found: Signature): Reading | undefined {
  if (found.form === 'simple') {
    const { payload, annotations } = found;
    const statement = simpleStatement(payload);
    const signed = { signature: decoded(found.signature), payload, signedBytes: payload };
    return statement && { statement, readEvidence: readAnnotations(annotations, signed) };
  }
  if (found.form === 'envelope') {
    const { envelope, annotations } = found;
    const opened = openEnvelope(parseJson(envelope.toString()));
    if (!opened) return undefined;
    return { statement: opened.statement, readEvidence: readAnnotations(annotations, { ...opened.signed, envelope }) };
  }
  const bundle = parseJson(found.bundle.toString());
  const opened = openEnvelope(valueAt(bundle, ['dsseEnvelope']));
  if (!opened) return undefined;
  const { statement, signed } = opened;
  if (valueAt(bundle, ['verificationMaterial', 'publicKey'])) return { statement };
  return { statement, readEvidence: () => ({ ...signed, ...materialOf(bundle) }) };
}
