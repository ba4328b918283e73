import { messageOf } from '../../base/problem.ts';
import { codeOf } from '../http/client.ts';
import { ApiError, unreachable } from './errors.ts';

const known: [code: RegExp, means: string, fix: string, toStore: string][] = [
  [
    /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/,
    'a certificate is from a CA that is not trusted',
    "Give the CA in the kubeconfig's certificate-authority, or with --certificate-authority FILE.",
    "the cluster's CA, in base64, as certificate-authority-data",
  ],
  [
    /CERT_ALTNAME_INVALID/,
    'its certificate is for other names',
    "Give one of them in the kubeconfig's tls-server-name, or with --tls-server-name NAME.",
    'one of them as tls-server-name',
  ],
];

/** As `unreachable`, with the setting that mends a fault of trust. */
export function connectionFault(server: string, error: unknown, storedIn?: string): ApiError {
  const [, means, fix, toStore] = known.find(([code]) => code.test(codeOf(error) ?? '')) ?? [];
  if (!fix) return unreachable(server, error, storedIn);
  const { detail, problem } = unreachable(server, `${means} (${messageOf(error)})`);
  return new ApiError(0, detail, {
    ...problem,
    fix: storedIn ? `Put ${toStore} into the kubeconfig in ${storedIn}.` : fix,
  });
}
