import { ASN1Obj, RFC3161Timestamp } from '@sigstore/core';

const generalizedTime = /^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\.\d+)?Z$/;

/** The library reads a fraction of a second only if it has three digits, while DER drops its trailing zeros. */
class Timestamp extends RFC3161Timestamp {
  override get signingTime(): Date {
    const genTime = this.tstInfo.root.subs[4]?.value.toString() ?? '';
    if (!generalizedTime.test(genTime)) throw new Error('it has no time');
    // Certificates count in whole seconds.
    return new Date(genTime.replace(generalizedTime, '$1-$2-$3T$4:$5:$6Z'));
  }
}

/** An RFC 3161 response. Throws for one that is malformed. */
export function parseTimestamp(der: Buffer): RFC3161Timestamp {
  return new Timestamp(ASN1Obj.parseBuffer(Buffer.from(der)));
}
