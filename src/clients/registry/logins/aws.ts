import { ECRClient, GetAuthorizationTokenCommand } from '@aws-sdk/client-ecr';
import { second } from '../../../base/duration.ts';
import { HttpClient } from '../../http/client.ts';
import { parseUserAndPassword } from '../login.ts';
import type { IssuedCredential } from './renewing.ts';

/** The SDK's own chain finds the identity: variables, a profile, IRSA, Pod Identity or the instance's role. */
export async function awsLogin(region: string, fips: boolean): Promise<IssuedCredential> {
  // The SDK would print its notice about Node versions among Landfall's output.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const httpsAgent = await new HttpClient().agentFor(new URL(`https://api.ecr.${region}.amazonaws.com`));
  const client = new ECRClient({
    region,
    useFipsEndpoint: fips || undefined,
    requestHandler: { connectionTimeout: 10 * second, httpsAgent },
  });
  try {
    const [data] = (await client.send(new GetAuthorizationTokenCommand({}))).authorizationData ?? [];
    const credential = parseUserAndPassword(Buffer.from(data?.authorizationToken ?? '', 'base64').toString());
    return { credential, expiresAt: data?.expiresAt?.getTime() };
  } finally {
    client.destroy();
  }
}
