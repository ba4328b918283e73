import { ECRClient } from '@aws-sdk/client-ecr';
import { Sha256 } from '@smithy/core/checksum';
import { buildQueryString } from '@smithy/core/protocols';
import { SignatureV4 } from '@smithy/signature-v4';
import { second } from '../../base/duration.ts';
import { parseJson, valueAt } from '../../base/json.ts';
import { HttpClient } from '../http/client.ts';

export interface AwsKeys {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

/** Landfall's own identity. Any of the SDK's clients holds its chain of credentials. */
export async function ownAwsKeys({ region, endpoint }: Omit<StsCall, 'query'>, profile?: string): Promise<AwsKeys> {
  // The SDK would print its notice about Node versions among Landfall's output.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const httpsAgent = await new HttpClient().agentFor(new URL(endpoint.replace(/^http:/, 'https:')));
  const client = new ECRClient({ region, profile, requestHandler: { connectionTimeout: 10 * second, httpsAgent } });
  return client.config.credentials().finally(() => client.destroy());
}

interface StsCall {
  endpoint: string;
  region: string;
  query: Record<string, string>;
  headers?: Record<string, string>;
}

/** A GET of the Security Token Service, signed in its query with Signature Version 4. */
export async function presign(call: StsCall, keys: AwsKeys, now: Date): Promise<string> {
  const { endpoint, region, headers } = call;
  const query = { ...call.query, Version: '2011-06-15' };
  const { origin, protocol, host, hostname } = new URL(endpoint);
  const signer = new SignatureV4({ service: 'sts', region, credentials: keys, sha256: Sha256 });
  const request = { method: 'GET', protocol, hostname, path: '/', headers: { host, ...headers } };
  const signed = await signer.presign({ ...request, query }, { signingDate: now, expiresIn: 60 });
  return `${origin}/?${buildQueryString(signed.query ?? {})}`;
}

export async function assumeRole(sts: Omit<StsCall, 'query'>, keys: AwsKeys, role: string): Promise<AwsKeys> {
  const query = { Action: 'AssumeRole', RoleArn: role, RoleSessionName: 'landfall' };
  const url = new URL(await presign({ ...sts, query }, keys, new Date()));
  const client = new HttpClient();
  const response = await client
    .send({ url, headers: { accept: 'application/json' }, maxBytes: 2 ** 20 })
    .finally(() => client.close());
  const body = parseJson(response.body.toString());
  if (response.status !== 200)
    throw new Error(`assuming ${role} was refused: ${valueAt(body, ['Error', 'Code']) ?? response.status}`);
  const field = (name: string): string =>
    String(valueAt(body, ['AssumeRoleResponse', 'AssumeRoleResult', 'Credentials', name]));
  return {
    accessKeyId: field('AccessKeyId'),
    secretAccessKey: field('SecretAccessKey'),
    sessionToken: field('SessionToken'),
  };
}
