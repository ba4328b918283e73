import { valueAt } from '../../base/json.ts';
import { ifAvailable } from '../../base/problem.ts';
import { userName } from '../../model/api/requesters.ts';
import type { KubeApi } from './api.ts';
import { unlessStatus } from './errors.ts';

function review(api: KubeApi, version: string): Promise<unknown> {
  const apiVersion = `authentication.k8s.io/${version}`;
  const body = { apiVersion, kind: 'SelfSubjectReview' };
  return api.json({ verb: 'create', method: 'POST', path: `/apis/${apiVersion}/selfsubjectreviews`, body });
}

/** The API server's name for this login, after `--as`. An undo must not fail for want of it, so it may be `unknown`. */
export async function whoAmI(api: KubeApi): Promise<string> {
  // Kubernetes 1.27 has only the beta.
  const asking = unlessStatus(review(api, 'v1'), 404).then((answer) => answer ?? review(api, 'v1beta1'));
  return userName(valueAt(await ifAvailable(asking), ['status', 'userInfo', 'username']));
}
