import { parseJson, valueAt } from '../../src/base/json.ts';
import { problemOf } from '../../src/base/problem.ts';
import { Signals } from '../../src/base/signals.ts';
import { isLoopbackHost } from '../../src/clients/http/address.ts';
import type { Cluster } from '../../src/clients/kube/cluster.ts';
import { readPullSecrets } from '../../src/clients/logins/pull-secrets.ts';
import { Catalog } from '../../src/clients/registry/catalog.ts';
import { loginsFor } from '../../src/clients/registry/keyring.ts';
import { anonymous } from '../../src/clients/registry/login.ts';
import { Lookup } from '../../src/clients/registry/lookup.ts';
import { Transport } from '../../src/clients/registry/transport.ts';
import type { Pod } from '../../src/model/api/objects.ts';
import type { Slot } from '../../src/model/diagnose/workload.ts';
import { buildsFor } from '../../src/model/image/platform.ts';
import { parseReference, repositoryName } from '../../src/model/image/reference.ts';
import { scriptLabel } from '../images/push.ts';

export interface HeldImage {
  imageID: string;
  /** What it would run. */
  script: string;
}

const runtimeWords: Record<string, string> = {
  RegistryDenied: '401 Unauthorized',
  TagNotFound: 'failed to resolve reference: not found',
  DigestNotFound: 'failed to resolve reference: not found',
  NotAManifest: 'unexpected media type application/octet-stream',
};

function loopbackOnly(host: string): void {
  if (!isLoopbackHost(host)) throw new Error('network is unreachable');
}

const catalog = new Catalog(new Transport(loopbackOnly), new Signals());

/** One node's images. Like a real runtime, it asks the real registry, and keeps a tag until told to pull again. */
export class SimulatedRuntime {
  readonly #images = new Map<string, HeldImage>();

  constructor(
    private readonly cluster: Cluster,
    private readonly architecture: string,
  ) {}

  /** Gives the image, or the words in which a runtime would fail. */
  async pull({ metadata, spec }: Pod, { image, container }: Slot): Promise<HeldImage | string> {
    const held = this.#images.get(image);
    if (held && container?.imagePullPolicy !== 'Always') return held;
    try {
      const reference = parseReference(image);
      const secrets = spec.imagePullSecrets?.length
        ? await readPullSecrets(this.cluster, metadata.namespace ?? '', spec, 'fresh')
        : undefined;
      const logins = loginsFor(secrets?.entries ?? [], reference);
      const lookup = new Lookup(catalog, {
        logins: async () => (logins.length > 0 ? logins : [anonymous]),
        maxAgeMs: 0,
      });
      const digest = reference.digest ?? (await lookup.digestOf(reference, reference.tag ?? 'latest'));
      await lookup.confirm(reference, digest);
      const { builds } = await lookup.contentOf(reference, digest);
      // Only an index fails the pull for another platform.
      const build =
        buildsFor({ os: 'linux', architecture: this.architecture }, builds)[0] ??
        builds.find(({ manifest }) => manifest === digest);
      if (!build) return 'no match for platform in manifest';
      const config = (await lookup.configOf(reference, build.manifest)) ?? '';
      const script = await lookup.ask(reference, `script ${config}`, Number.POSITIVE_INFINITY, async (client) =>
        String(valueAt(parseJson((await client.blob(config)).toString()), ['config', 'Labels', scriptLabel])),
      );
      const pulled = { imageID: `${repositoryName(reference)}@${digest}`, script };
      this.#images.set(image, pulled);
      return pulled;
    } catch (error) {
      const { reason, cause } = problemOf(error);
      return runtimeWords[reason] ?? `connection refused: ${cause}`;
    }
  }
}
