import { GoogleAuth } from 'google-auth-library';
import { minute } from '../../../base/duration.ts';
import type { IssuedCredential } from './renewing.ts';

/** Application Default Credentials: a key or federation file, gcloud's login, or GKE's metadata server. */
export async function googleLogin(moreScopes: string[] = []): Promise<IssuedCredential> {
  // Without a project the library looks for one, by running gcloud and asking other services. A login needs none.
  const auth = new GoogleAuth({
    scopes: ['https://www.googleapis.com/auth/cloud-platform', ...moreScopes],
    projectId: 'unused',
  });
  const client = await auth.getClient();
  const { token } = await client.getAccessToken();
  if (!token) throw new Error('Google sent no token');
  const expiresAt = client.credentials.expiry_date ?? Date.now() + 10 * minute;
  return { credential: { username: 'oauth2accesstoken', password: token }, expiresAt };
}
