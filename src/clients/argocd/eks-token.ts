import { minute } from '../../base/duration.ts';
import { messageOf, Refusal } from '../../base/problem.ts';
import { sentence } from '../../base/text.ts';
import { expiringLogin } from '../http/expiring-login.ts';
import type { KubeLogin } from '../kube/login.ts';

export interface AwsAuth {
  clusterName?: string;
  roleARN?: string;
  profile?: string;
}

/** EKS takes as its token a signed request for the caller's identity, which it accepts for 15 minutes. */
export function eksLogin({ clusterName = '', roleARN, profile }: AwsAuth, server: string): KubeLogin {
  const { AWS_REGION, AWS_ENDPOINT_URL_STS } = process.env;
  const region = /\.([a-z]{2}(?:-[a-z]+)+-\d)\.eks\./.exec(server)?.[1] ?? AWS_REGION ?? 'us-east-1';
  const domain = region.startsWith('cn-') ? 'amazonaws.com.cn' : 'amazonaws.com';
  const sts = { region, endpoint: AWS_ENDPOINT_URL_STS ?? `https://sts.${region}.${domain}` };
  return expiringLogin(async () => {
    try {
      const { assumeRole, ownAwsKeys, presign } = await import('./aws-keys.ts');
      const own = await ownAwsKeys(sts, profile);
      const keys = roleARN ? await assumeRole(sts, own, roleARN) : own;
      const call = { ...sts, query: { Action: 'GetCallerIdentity' }, headers: { 'x-k8s-aws-id': clusterName } };
      const token = Buffer.from(await presign(call, keys, new Date())).toString('base64url');
      return { authorization: `Bearer k8s-aws-v1.${token}`, expiresAt: Date.now() + 10 * minute };
    } catch (error) {
      const cause = `There is no AWS login for cluster ${clusterName}: ${sentence(messageOf(error))}`;
      const fix = "Give Landfall's ServiceAccount an IAM role that may read that cluster.";
      throw new Refusal({ reason: 'ClusterUnreachable', cause, fix });
    }
  });
}
