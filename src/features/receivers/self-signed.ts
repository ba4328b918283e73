import { generateKeyPairSync, randomBytes, sign, X509Certificate } from 'node:crypto';
import { hour } from '../../base/duration.ts';

function der(tag: number, ...parts: Buffer[]): Buffer {
  const content = Buffer.concat(parts);
  const { length } = content;
  const size = length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...size]), content]);
}

const sequence = (...parts: Buffer[]): Buffer => der(0x30, ...parts);
const objectId = (hex: string): Buffer => der(0x06, Buffer.from(hex, 'hex'));
const [ecdsaWithSha256, commonName, subjectAltName] = ['2a8648ce3d040302', '550403', '551d11'];

function timeIn(ms: number): Buffer {
  const digits = new Date(Date.now() + ms).toISOString().replace(/[-:T]|\.\d+/g, '');
  // X.509 wants two digits for years before 2050, and four after.
  return digits < '2050' ? der(0x17, Buffer.from(digits.slice(2))) : der(0x18, Buffer.from(digits));
}

/** A new key and its own certificate, in PEM. Node can read certificates, but not make one. */
export function selfSigned(host = 'localhost'): { cert: string; key: string } {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const algorithm = sequence(objectId(ecdsaWithSha256));
  const name = sequence(der(0x31, sequence(objectId(commonName), der(0x0c, Buffer.from(host)))));
  const dnsName = sequence(objectId(subjectAltName), der(0x04, sequence(der(0x82, Buffer.from(host)))));
  const version3 = der(0xa0, der(0x02, Buffer.from([2])));
  const serial = der(0x02, Buffer.from([1]), randomBytes(15));
  const validity = sequence(timeIn(-hour), timeIn(10 * 365 * 24 * hour));
  const subjectKey = publicKey.export({ type: 'spki', format: 'der' });
  const signed = sequence(version3, serial, algorithm, name, validity, name, subjectKey, der(0xa3, sequence(dnsName)));
  const certificate = sequence(signed, algorithm, der(0x03, Buffer.from([0]), sign('sha256', signed, privateKey)));
  return {
    cert: new X509Certificate(certificate).toString(),
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}
