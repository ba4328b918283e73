import { createHash, createHmac } from 'node:crypto';
import { minute } from '../../base/duration.ts';
import { parseJson, valueAt } from '../../base/json.ts';
import { messageOf, Refusal } from '../../base/problem.ts';
import { sentence } from '../../base/text.ts';
import { HttpClient } from '../http/client.ts';
import { type KubeLogin, renewingLogin } from '../kube/login.ts';
import type { AwsKeys } from './aws-keys.ts';

export interface AwsAuth {
  clusterName?: string;
  roleARN?: string;
  profile?: string;
}

interface StsCall {
  endpoint: string;
  region: string;
  query: Record<string, string>;
  headers?: Record<string, string>;
}

const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex');
const hmac = (key: string | Buffer, text: string): Buffer => createHmac('sha256', key).update(text).digest();
const encode = (text: string): string =>
  encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
const sorted = (record: Record<string, string>): [string, string][] =>
  Object.entries(record).sort(([a], [b]) => (a < b ? -1 : 1));

/** A GET of the Security Token Service, signed in its query with Signature Version 4. */
export function presign({ endpoint, region, query, headers }: StsCall, keys: AwsKeys, now: Date): string {
  const { origin, host } = new URL(endpoint);
  const time = now.toISOString().replace(/[-:]|\.\d+/g, '');
  const scope = [time.slice(0, 8), region, 'sts', 'aws4_request'];
  const signed = sorted({ host, ...headers });
  const names = signed.map(([name]) => name).join(';');
  const search = sorted({
    ...query,
    Version: '2011-06-15',
    'X-Amz-Algorithm': 'AWS4-HMAC-SHA256',
    'X-Amz-Credential': [keys.accessKeyId, ...scope].join('/'),
    'X-Amz-Date': time,
    'X-Amz-Expires': '60',
    'X-Amz-SignedHeaders': names,
    ...(keys.sessionToken && { 'X-Amz-Security-Token': keys.sessionToken }),
  })
    .map(([name, value]) => `${name}=${encode(value)}`)
    .join('&');
  const request = ['GET', '/', search, ...signed.map((header) => header.join(':')), '', names, sha256('')].join('\n');
  const key = scope.reduce<string | Buffer>(hmac, `AWS4${keys.secretAccessKey}`);
  const signature = hmac(key, ['AWS4-HMAC-SHA256', time, scope.join('/'), sha256(request)].join('\n'));
  return `${origin}/?${search}&X-Amz-Signature=${signature.toString('hex')}`;
}

async function assumeRole(sts: Omit<StsCall, 'query'>, keys: AwsKeys, role: string): Promise<AwsKeys> {
  const query = { Action: 'AssumeRole', RoleArn: role, RoleSessionName: 'landfall' };
  const url = new URL(presign({ ...sts, query }, keys, new Date()));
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

/** EKS takes as its token a signed request for the caller's identity, which it accepts for 15 minutes. */
export function eksLogin({ clusterName = '', roleARN, profile }: AwsAuth, server: string): KubeLogin {
  const { AWS_REGION, AWS_ENDPOINT_URL_STS } = process.env;
  const region = /\.([a-z]{2}(?:-[a-z]+)+-\d)\.eks\./.exec(server)?.[1] ?? AWS_REGION ?? 'us-east-1';
  const domain = region.startsWith('cn-') ? 'amazonaws.com.cn' : 'amazonaws.com';
  const sts = { region, endpoint: AWS_ENDPOINT_URL_STS ?? `https://sts.${region}.${domain}` };
  return renewingLogin(async () => {
    try {
      const own = await (await import('./aws-keys.ts')).ownAwsKeys(region, profile);
      const keys = roleARN ? await assumeRole(sts, own, roleARN) : own;
      const call = { ...sts, query: { Action: 'GetCallerIdentity' }, headers: { 'x-k8s-aws-id': clusterName } };
      const token = Buffer.from(presign(call, keys, new Date())).toString('base64url');
      return { authorization: `Bearer k8s-aws-v1.${token}`, expiresAt: Date.now() + 10 * minute };
    } catch (error) {
      throw new Refusal({
        reason: 'ClusterUnreachable',
        cause: `There is no AWS login for cluster ${clusterName}: ${sentence(messageOf(error))}`,
        fix: "Give Landfall's ServiceAccount an IAM role that may read that cluster.",
      });
    }
  });
}
