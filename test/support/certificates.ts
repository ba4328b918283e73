import { execFileSync } from 'node:child_process';
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { isIP } from 'node:net';
import { pathWithTools } from '../../sandbox/tools/install.ts';
import { folderOf } from './files.ts';

/** In PEM. A TLS server takes `{ key, cert: chain }`. */
export interface Identity {
  cert: string;
  key: string;
  /** The certificate and the intermediates above it, without the root. */
  chain: string;
  isRoot: boolean;
}

interface Options {
  /** Absent: it signs itself. */
  issuer?: Identity;
  keyType?: keyof typeof keyPairs;
  expired?: boolean;
  /** Lines of OpenSSL's configuration, such as `extendedKeyUsage=clientAuth`. */
  extensions?: string[];
}

const keyPairs = {
  ec: () => generateKeyPairSync('ec', { namedCurve: 'P-256' }),
  rsa: () => generateKeyPairSync('rsa', { modulusLength: 2048 }),
  ed25519: () => generateKeyPairSync('ed25519'),
};

function issue(name: string, { issuer, keyType = 'ec', expired, extensions = [] }: Options): Identity {
  const key = keyPairs[keyType]().privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
  using folder = folderOf({
    key,
    config: '[req]\ndistinguished_name=name\n[name]\n',
    extensions: ['subjectKeyIdentifier=hash', ...extensions].join('\n'),
    ...(issuer && { issuer: issuer.cert + issuer.key }),
    index: '',
    serial: `01${randomBytes(8).toString('hex')}`,
    ca: '[ca]\ndefault_ca=it\n[it]\ndatabase=index\nserial=serial\nnew_certs_dir=.\ndefault_md=default\npolicy=any\n[any]\ncommonName=supplied\n',
  });
  const openssl = (line: string, ...more: string[]) =>
    execFileSync('openssl', [...line.split(' '), ...more], {
      cwd: folder.root,
      env: { PATH: pathWithTools() },
      stdio: 'pipe',
      encoding: 'utf8',
    });
  openssl('req -new -config config -key key -out request -subj', `/CN=${name}`);
  const signer = issuer ? '-cert issuer -keyfile issuer' : '-selfsign -keyfile key';
  const dates = `-startdate 20200101000000Z ${expired ? '-enddate 20200102000000Z' : '-days 30'}`;
  const cert = openssl(`ca -batch -notext -config ca -in request -extfile extensions ${signer} ${dates}`);
  return { cert, key, chain: cert + (!issuer || issuer.isRoot ? '' : issuer.chain), isRoot: !issuer };
}

/** A root, or with an issuer, an intermediate. */
export function authority(name: string, { extensions = [], ...options }: Options = {}): Identity {
  const own = ['basicConstraints=critical,CA:TRUE', 'keyUsage=critical,keyCertSign,digitalSignature'];
  return issue(name, { ...options, extensions: [...own, ...extensions] });
}

/** A server's certificate for `hosts`, which are names or addresses. With none it is a client's. */
export function leaf(name: string, { hosts = [], extensions = [], ...options }: Options & { hosts?: string[] } = {}) {
  const names = hosts.map((host) => `${isIP(host) ? 'IP' : 'DNS'}:${host}`);
  const own = ['basicConstraints=CA:FALSE', ...(names.length > 0 ? [`subjectAltName=${names.join(',')}`] : [])];
  return issue(name, { ...options, extensions: [...own, ...extensions] });
}
