import type { Reason } from '../../base/problem.ts';

export interface PullCause {
  /** Matches the words of the kubelet, containerd 1 and 2, CRI-O or Docker, in lower case and without any names. */
  words: RegExp;
  reason: Reason;
  /** Trying again will not help until someone changes something. */
  permanent?: true;
  /** A clause. A group of `words` is quoted after it. */
  cause: string;
  fix: string;
}

const useResolve = 'Roll out a tag or digest that exists; landfall resolve prints one.';
const pushAgain = 'Build and push the image again.';

export const diskFull = /no space left on device|disk quota exceeded|not enough space on the disk/;

export const malformedSecret = /unable to parse auth field|illegal base64 data/;

const ofTheNode: PullCause[] = [
  {
    words: /code = unavailable desc = (?:error reading from server|connection error|transport is closing)/,
    reason: 'RuntimeUnavailable',
    cause: "the node's container runtime does not answer",
    fix: 'Restart the runtime on that node.',
  },
  {
    words: /dial unix\b/,
    reason: 'RuntimeUnavailable',
    cause: "a part of the node's runtime, such as its snapshotter, does not answer",
    fix: 'Restart it on that node.',
  },
  {
    words: diskFull,
    reason: 'ImagePullFailing',
    cause: "the node's disk is full",
    fix: 'Free disk space on the node.',
  },
  {
    words: /content store: content digest\W+not found|parent snapshot\W+does not exist|layer not known/,
    reason: 'ImagePullFailing',
    cause: "the node's own store has lost a part of it",
    fix: 'Remove the image from that node, so that it is pulled afresh.',
  },
  {
    words: /failed to extract layer[^,;]*deadline exceeded/,
    reason: 'ImagePullFailing',
    cause: 'the pull ran out of time while the node unpacked it',
    fix: "Check the speed of the node's disk, or make the layers smaller.",
  },
  {
    words: /qps exceeded/,
    reason: 'RateLimited',
    cause: 'the kubelet limits how many pulls start each second',
    fix: "Wait, or raise the kubelet's registryPullQPS.",
  },
  {
    words: /pull policy of never/,
    reason: 'ImagePullFailing',
    permanent: true,
    cause: 'it is not on the node, and the pull policy is Never',
    fix: 'Put it on the node, or change imagePullPolicy.',
  },
  {
    words: /invalid reference format|couldn't parse image/,
    reason: 'InvalidReference',
    permanent: true,
    cause: 'that is not an image reference',
    fix: 'Correct the image.',
  },
  {
    words: /short[- ]name\b.*(?:ambiguous list|did not resolve|cannot prompt)/,
    reason: 'InvalidReference',
    permanent: true,
    cause: "the node's runtime takes no image without a registry in its name",
    fix: 'Write the registry too, such as docker.io/library/nginx.',
  },
  {
    words: malformedSecret,
    reason: 'PullDenied',
    permanent: true,
    cause: 'one of its pull secrets is malformed, which fails every pull',
    fix: 'Make that Secret anew, with an auth field that is user:password in base64.',
  },
  {
    words: /registry\s.{0,80}is blocked in|is rejected by policy/,
    reason: 'ImagePullFailing',
    permanent: true,
    cause: "the node's policy allows no image from there",
    fix: 'Copy the image to a registry that is allowed, or have an administrator allow this one.',
  },
  {
    words: /signature ?validation ?failed|source image rejected|image verifier .{0,80}blocked pull/,
    reason: 'SignatureInvalid',
    permanent: true,
    cause: "the node's signature policy rejects it",
    fix: 'Sign the image as that policy asks.',
  },
];

const ofTheImage: PullCause[] = [
  {
    words: /text\/html|(?<!http 4[0-9]{2} response body: )invalid character '<'/,
    reason: 'RegistryUnreachable',
    cause: "the node got a web page in place of the registry's answer",
    fix: "Check the registry's host name, and any proxy or sign-in page between it and the node.",
  },
  {
    words: /unexpected media type/,
    reason: 'NotAManifest',
    permanent: true,
    cause: 'that digest is a blob, not a manifest',
    fix: useResolve,
  },
  {
    words: /no processor for media-type|unsupported image-specific operation|mismatched image rootfs/,
    reason: 'ImagePullFailing',
    permanent: true,
    cause: 'it is an artifact, such as a chart, or has layers of a kind that the runtime cannot read',
    fix: 'Name a container image, with layers that the runtime supports.',
  },
  {
    words: /schema ?1 .{0,40}(?:no longer supported|disabled)|is no longer supported since containerd/,
    reason: 'ImagePullFailing',
    permanent: true,
    cause: "it has Docker's schema 1, which the runtime no longer reads",
    fix: pushAgain,
  },
  {
    words: /no match for platform|no matching manifest|no image found in|cannot be used on this platform/,
    reason: 'PlatformMissing',
    permanent: true,
    cause: "it has no build for the node's platform",
    fix: 'Build it for that platform, or keep the pods off that node.',
  },
  {
    words: /unexpected commit (?:digest|size)|digest did not match|layer verification failed/,
    reason: 'ImagePullFailing',
    cause: 'what the node downloaded does not match its digest',
    fix: 'Purge it from any mirror or proxy on the way. If it lasts, push the image again.',
  },
  {
    words:
      /invalid tar header|gzip: invalid|wrong diff id|does not match config's diffid|layers and diffids don't match/,
    reason: 'ImagePullFailing',
    permanent: true,
    cause: 'one of its layers is damaged',
    fix: pushAgain,
  },
  {
    words:
      /could not fetch content [^,;]*not found|content at\W+not found|blob unknown|unknown blob|from manifest list: [^;]*manifest unknown/,
    reason: 'ImagePullFailing',
    permanent: true,
    cause: "the registry has the image, but not all of its parts, such as a layer or one platform's manifest",
    fix: "Push the image again, and check that the registry's clean-up keeps what a tag still needs.",
  },
  {
    words: /(?:failed to copy|fetching blob|pulling image configuration): [^,;]*\b403\b/,
    reason: 'ImagePullFailing',
    permanent: true,
    cause: 'the registry let the node in, but the download was forbidden',
    fix: "Let nodes reach the registry's storage through any proxy or firewall, and check the registry's download policy.",
  },
];

const notThere: PullCause = {
  words:
    /(?:^|resolve reference|resolve image|artifact|repository|requested image|manifest for|registry endpoint)[\s:[]*not found|(?:manifest|name) unknown|was deleted or has expired|reading manifest[\s:]*(?:statuscode: |error parsing http )404/,
  reason: 'TagNotFound',
  permanent: true,
  cause: 'the registry does not have it',
  fix: useResolve,
};

function overTls(words: RegExp, cause: string, fix: string): PullCause {
  return { words, reason: 'RegistryUnreachable', permanent: true, cause, fix };
}

const onTheWay: PullCause[] = [
  {
    words: /toomanyrequests|too many requests|rate limit|(?:statuscode:|http) 429\b/,
    reason: 'RateLimited',
    cause: 'pulls are being rate-limited',
    fix: 'Wait, or give the pods a login with a higher limit.',
  },
  {
    words: /412 precondition failed|statuscode: 412|cannot be pulled due to configured policy|image is not signed/,
    reason: 'ImagePullFailing',
    permanent: true,
    cause: "the registry's policy holds it back, as for a vulnerability or a missing signature",
    fix: "See the image's page in the registry, and mend what it reports.",
  },
  {
    // Go reports a proxy's refusal of a tunnel by its text alone, straight after the request.
    words:
      /proxyconnect|proxy authentication required|statuscode: 407|\b(?:head|get|post)\s+: (?:forbidden|access denied|bad gateway|service unavailable|gateway timeout)/,
    reason: 'RegistryUnreachable',
    cause: "the node's proxy does not let it through to the registry",
    fix: "Check the runtime's HTTPS_PROXY and NO_PROXY, and that the proxy allows the registry.",
  },
  {
    words: /client with ip .{0,60}is not allowed access|vpcservicecontrols|forbidden by its access permissions/,
    reason: 'RegistryUnreachable',
    permanent: true,
    cause: "a firewall keeps the node's address from the registry",
    fix: "Allow the nodes' outgoing addresses, at the registry and on the nodes.",
  },
  overTls(
    /certificate has expired or is not yet valid/,
    "the registry's certificate has expired, or is not valid yet",
    "Renew the certificate, or set the node's clock.",
  ),
  overTls(
    /certificate is valid for|certificate is not valid for any|contain any ip sans|legacy common name/,
    "the registry's certificate is for another name",
    'Use a name that the certificate has, or issue one for this name.',
  ),
  overTls(
    /unknown authority|x509:/,
    "the node does not trust the registry's TLS",
    "Add the registry's CA to the node's runtime.",
  ),
  overTls(
    /remote error: tls: (?:bad certificate|certificate required)/,
    'the registry wants a client certificate',
    "Give one to the node's runtime.",
  ),
  overTls(
    /http response to https|does not look like a tls handshake/,
    'the registry speaks plain HTTP, and the node expects TLS',
    "Serve it over TLS, or list it as plain HTTP in the node's runtime.",
  ),
  {
    words: /dial tcp: lookup\b|no such host|server misbehaving/,
    reason: 'RegistryUnreachable',
    cause: "the node cannot look up the registry's name",
    fix: "Check the name, and the node's DNS. A node does not use the cluster's DNS.",
  },
  {
    words:
      /\b(5[0-9]{2})(?: internal server error| bad gateway| service unavailable| gateway time|(?<=(?:status|statuscode|\]): 5[0-9]{2})\b)/,
    reason: 'RegistryUnreachable',
    cause: 'the registry answers with an error of its own',
    fix: 'Check the health of the registry.',
  },
  {
    words:
      /(connection (?:refused|reset|timed out)|i\/o timeout|handshake timeout|timeout exceeded|timeout awaiting|(?:network|host) is unreachable|no route to host|deadline exceeded|stopped after 10 redirects)|registry is unavailable|registryunavailable/,
    reason: 'RegistryUnreachable',
    cause: 'the node cannot reach the registry',
    fix: 'Check the registry, and the route from the node to it.',
  },
  {
    words: /\b(?:head|get|post)\s+: eof|(?<!tar file\()unexpected eof|stream error|connection lost/,
    reason: 'RegistryUnreachable',
    cause: 'the connection to the registry broke off',
    fix: 'Check the registry, and any proxy or firewall between it and the node.',
  },
];

/** Its cause and fix depend on the pod's pull secrets. */
export const loginRefused: PullCause = {
  words:
    /unauthorized|forbidden|(?<!permission |access is )denied|authentication required|no basic auth|insufficient_scope|authorization failed|retrieve auth token: invalid|(?:statuscode:|http|status code from registry) 40[13]\b/,
  reason: 'PullDenied',
  permanent: true,
  cause: 'the registry refused the credentials',
  fix: '',
};

const cancelled: PullCause = {
  words: /context canceled/,
  reason: 'ImagePullFailing',
  cause: 'the pull was cancelled before it ended',
  fix: "Check the route from the node to the registry, and the runtime's timeout for a pull that makes no progress.",
};

/**
 * The first that matches counts. The kubelet tries each login and joins the errors, so one is often a mere refusal
 * of a login. The attempt that got furthest is the one that matters.
 */
export const pullCauses: PullCause[] = [...ofTheNode, ...ofTheImage, notThere, ...onTheWay, loginRefused, cancelled];
