/** What keeps a Deployment from running that image in every pod, by the API server's own account. */
async function doubtsAbout(site, name, { image, digest }) {
  const [{ spec }, pods] = await Promise.all([site.get('Deployment', name), site.pods(name)]);
  const runs = ({ status }) =>
    status.containerStatuses?.every(({ ready, imageID }) => ready && imageID.endsWith(digest));
  return [
    ...(spec.template.spec.containers[0].image === image ? [] : ['the spec has another image']),
    ...(pods.length === spec.replicas ? [] : [`it has ${pods.length} pods`]),
    ...pods.filter((pod) => !runs(pod)).map(({ metadata }) => `${metadata.name} does not run it`),
  ];
}

/** The image that a patch sets. One that only asks Argo CD for a refresh has no spec. */
const imageIn = {
  deployments: (spec) => spec.template.spec.containers[0].image,
  applications: (spec) => spec?.source.kustomize.images[0].split('=').at(-1),
};

/**
 * Watches the requests of controllers for a site's Deployments. A verdict is checked against the cluster while its
 * request is held, so no later state can make a false one look true.
 */
export function witnessFor(site) {
  const outcomes = new Set();
  const witness = {
    /** The images that the API server accepted, by Deployment or Application. */
    writes: {},
    verdicts: [],
    falseVerdicts: [],
    async pass({ method, plural, name, body }, send) {
      const { phase, attempt } = (plural === 'imagerollouts' && body?.status) || {};
      const outcome = `${name} ${attempt?.id} ${attempt?.startedAt} ${phase}`;
      const claimed = ['Verified', 'RolledBack'].includes(phase) && !outcomes.has(outcome) && attempt.images[0];
      const doubts = claimed ? await doubtsAbout(site, name, claimed) : [];
      const status = await send();
      if (status >= 300) return status;
      if (claimed) {
        outcomes.add(outcome);
        witness.verdicts.push(`${name} ${phase} ${claimed.image}`);
        witness.falseVerdicts.push(...doubts.map((doubt) => `${name} is ${phase}, but ${doubt}`));
      }
      const written = method === 'PATCH' && imageIn[plural]?.(body.spec);
      if (written) witness.writes[name] = [...(witness.writes[name] ?? []), written];
      return status;
    },
  };
  return witness;
}
