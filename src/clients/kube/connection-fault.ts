import { messageOf } from '../../base/problem.ts';
import { codeOf } from '../http/client.ts';
import { ApiError, unreachable } from './errors.ts';

const known: [code: RegExp, means: string, fix: string][] = [
  [
    /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/,
    'a certificate is from a CA that is not trusted',
    "Give the CA in the kubeconfig's certificate-authority, or with --certificate-authority FILE.",
  ],
  [
    /CERT_ALTNAME_INVALID/,
    'its certificate is for other names',
    "Give one of them in the kubeconfig's tls-server-name, or with --tls-server-name NAME.",
  ],
];

/** As `unreachable`, with the setting that mends a fault of trust. */
export function connectionFault(server: string, error: unknown): ApiError {
  const [, means, fix] = known.find(([code]) => code.test(codeOf(error) ?? '')) ?? [];
  if (!fix) return unreachable(server, error);
  const { detail, problem } = unreachable(server, `${means} (${messageOf(error)})`);
  return new ApiError(0, detail, { ...problem, fix });
}
