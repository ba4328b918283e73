import { ECRClient } from '@aws-sdk/client-ecr';

export interface AwsKeys {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

/** Landfall's own identity. Any of the SDK's clients holds its chain of credentials. */
export function ownAwsKeys(region: string, profile: string | undefined): Promise<AwsKeys> {
  // The SDK would print its notice about Node versions among Landfall's output.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  return new ECRClient({ region, profile }).config.credentials();
}
