/** Image Updater's own settings. It imports nothing heavy, so that `--help` stays quick. */

export const updaterGroup = 'argocd-image-updater.argoproj.io';

export interface UpdaterOption {
  /** With no dashes in front. */
  flag: string;
  variable?: string;
  /** In the ConfigMap `argocd-image-updater-config`. */
  key?: string;
  description: string;
  /** It stands alone, or takes `=true` or `=false`. */
  isSwitch?: boolean;
  /** It is accepted, and reported as having no effect, with the description as the reason. */
  unsupported?: true;
  /** The one value of an unsupported setting that asks for what Landfall does anyway. */
  harmless?: string;
}

function option(flag: string, description: string, variable?: string, key?: string): UpdaterOption {
  return { flag, description, variable, key };
}

const toggle = (...parts: Parameters<typeof option>): UpdaterOption => ({ ...option(...parts), isSwitch: true });

function unsupported(entry: UpdaterOption, harmless?: string): UpdaterOption {
  return { ...entry, unsupported: true, harmless };
}

const noApiServer = "Landfall reads Applications from Kubernetes, and never calls Argo CD's API server";
const noForgeCommits = 'commits are pushed with Git; sign them with a key';
const noWorkers = 'Applications do not wait for each other; --max-concurrent-rollouts limits those under way';

/** By the word that Image Updater's settings use for each. */
export const webhookSenders = {
  ...({ docker: 'dockerhub', ghcr: 'ghcr', quay: 'quay', harbor: 'harbor' } as const),
  ...({ acr: 'acr', 'aliyun-acr': 'aliyun', cloudevents: 'cloudevents' } as const),
};

export const updaterOptions: UpdaterOption[] = [
  toggle('dry-run', 'print one table of what would change, and end'),
  toggle('once', 'update each Application once, wait for the outcomes, and end'),
  option('interval', 'how often to ask registries (default: 2m); 0 is --once', 'IMAGE_UPDATER_INTERVAL', 'interval'),
  option('match-application-label', 'the same as --selector'),
  option('match-application-name', 'only Applications whose name matches a glob; may be repeated'),
  option('watch-namespaces', 'only Applications in these', 'IMAGE_UPDATER_WATCH_NAMESPACES', 'watch.namespaces'),
  option('application-namespace', 'the same, for one namespace'),
  option('argocd-namespace', "Argo CD's own namespace", 'ARGOCD_NAMESPACE', 'argocd.namespace'),
  option('registries-conf-path', 'default: /app/config/registries.conf, else the ConfigMap key registries.conf'),
  option('loglevel', 'trace, debug, info, warn or error', 'IMAGE_UPDATER_LOGLEVEL', 'log.level'),
  toggle('disable-kube-events', 'put no Event on Applications', 'IMAGE_UPDATER_KUBE_EVENTS', 'kube.events'),
  option('git-commit-user', "the author's name", 'GIT_COMMIT_USER', 'git.user'),
  option('git-commit-email', "the author's address", 'GIT_COMMIT_EMAIL', 'git.email'),
  option('git-commit-message-path', 'default: /app/config/commit.template, else the key git.commit-message-template'),
  option(
    'git-commit-signing-key',
    "a GnuPG key's id or an SSH key's path",
    'GIT_COMMIT_SIGNING_KEY',
    'git.commit-signing-key',
  ),
  option('git-commit-signing-method', 'openpgp or ssh', 'GIT_COMMIT_SIGNING_METHOD', 'git.commit-signing-method'),
  toggle('git-commit-sign-off', 'add a Signed-off-by line', 'GIT_COMMIT_SIGN_OFF', 'git.commit-sign-off'),
  toggle('leader-election', 'false is --no-leader-elect'),
  option('leader-election-namespace', 'the same as --lease-namespace'),
  option('metrics-bind-address', 'the same as --metrics-address; 0 is off'),
  option('metrics-port', 'the same, as a port'),
  option('health-probe-bind-address', 'serve /healthz and /readyz here too; 0 is off'),
  option('health-port', 'the same, as a port'),
  toggle('enable-webhook', 'take push notifications at /webhook', 'ENABLE_WEBHOOK', 'webhook.enable'),
  option('webhook-port', 'default: 8082', 'WEBHOOK_PORT', 'webhook.port'),
  toggle(
    'webhook-require-secret',
    'false admits senders that have no secret',
    'WEBHOOK_REQUIRE_SECRET',
    'webhook.require-secret',
  ),
  option(
    'webhook-ratelimit-allowed',
    'looks at one repository in an hour',
    'WEBHOOK_RATELIMIT_ALLOWED',
    'webhook.ratelimit-allowed',
  ),
  ...Object.keys(webhookSenders).map((name) =>
    option(`${name}-webhook-secret`, "that sender's secret", `${name.toUpperCase().replace('-', '_')}_WEBHOOK_SECRET`),
  ),
  toggle('disable-tls', 'take webhooks over plain HTTP', 'DISABLE_TLS', 'disable-tls'),
  option('tlsminversion', '1.2 or 1.3', 'TLS_MIN_VERSION', 'tls.min-version'),
  option('tlsmaxversion', '1.2 or 1.3', 'TLS_MAX_VERSION', 'tls.max-version'),
  option('tlsciphers', 'IANA names, separated by colons', 'TLS_CIPHERS', 'tls.ciphers'),
  unsupported(toggle('metrics-secure', 'metrics are served over plain HTTP, with no login'), 'false'),
  unsupported(toggle('enable-http2', 'the servers speak HTTP/1.1'), 'false'),
  unsupported(toggle('warmup-cache', 'the first look at each tag fills the cache'), 'false'),
  unsupported(option('logformat', 'logs are always JSON', 'IMAGE_UPDATER_LOGFORMAT', 'log.format'), 'json'),
  unsupported(option('git-commit-method', noForgeCommits, 'GIT_COMMIT_METHOD', 'git.commit-method'), 'git'),
  unsupported(option('max-concurrent-apps', noWorkers, 'MAX_CONCURRENT_APPS', 'max_concurrent_apps')),
  unsupported(option('max-concurrent-reconciles', noWorkers, 'MAX_CONCURRENT_RECONCILES', 'max_concurrent_reconciles')),
  unsupported(option('max-concurrency', noWorkers)),
  unsupported(option('applications-api', noApiServer, 'APPLICATIONS_API', 'applications_api'), 'kubernetes'),
  unsupported(toggle('disable-kubernetes', noApiServer), 'false'),
  unsupported(option('argocd-server-addr', noApiServer, 'ARGOCD_SERVER', 'argocd.server_addr')),
  unsupported(option('argocd-auth-token', noApiServer, 'ARGOCD_TOKEN')),
  unsupported(toggle('argocd-grpc-web', noApiServer, 'ARGOCD_GRPC_WEB', 'argocd.grpc_web'), 'false'),
  unsupported(toggle('argocd-insecure', noApiServer, 'ARGOCD_INSECURE', 'argocd.insecure'), 'false'),
  unsupported(toggle('argocd-plaintext', noApiServer, 'ARGOCD_PLAINTEXT', 'argocd.plaintext'), 'false'),
];
