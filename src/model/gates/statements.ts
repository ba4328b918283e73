import { listOf, parseJson, textAt, valueAt } from '../../base/json.ts';

/** A signature or an attestation, as a registry holds it. */
export type Signature =
  /** cosign 2: a layer of the `.sig` tag, and the annotation that signs its bytes. */
  | { form: 'simple'; payload: Buffer; signature: string; annotations?: unknown }
  /** cosign 2: a layer of the `.att` tag, which is a DSSE envelope. */
  | { form: 'envelope'; envelope: Buffer; annotations?: unknown }
  /** cosign 3: a Sigstore bundle, found among the referrers. */
  | { form: 'bundle'; bundle: Buffer };

/** What signed bytes say. */
export interface Statement {
  predicateType: string;
  predicate?: unknown;
  /** The images that it is about. */
  digests: unknown[];
}

export const inToto = 'application/vnd.in-toto+json';
export const signPredicate = 'https://sigstore.dev/cosign/sign/v1';

/** The payload of cosign 2, which says the same as a statement with `signPredicate`. */
export function simpleStatement(payload: Buffer): Statement | undefined {
  const critical = valueAt(parseJson(payload.toString()), ['critical']);
  if (valueAt(critical, ['type']) !== 'cosign container image signature') return undefined;
  const digest = (key: string): unknown => valueAt(critical, ['image', key]);
  // The specification's example has a capital.
  const digests = [digest('docker-manifest-digest') ?? digest('Docker-manifest-digest')];
  return { predicateType: signPredicate, digests };
}

/** An in-toto statement. */
export function statementIn(payload: Buffer): Statement | undefined {
  const statement = parseJson(payload.toString());
  const predicateType = textAt(statement, 'predicateType');
  if (!predicateType) return undefined;
  const digests = listOf(valueAt(statement, ['subject'])).flatMap((subject) =>
    ['sha256', 'sha512'].flatMap((algorithm) => {
      const hex = textAt(subject, 'digest', algorithm);
      return hex === undefined ? [] : `${algorithm}:${hex}`;
    }),
  );
  return { predicateType, predicate: valueAt(statement, ['predicate']), digests };
}
