import { dirname, resolve } from 'node:path';
import type { ClusterFlags } from '../../base/cluster-flags.ts';
import { didYouMean, listed, oneLine } from '../../base/text.ts';
import {
  ChoiceFault,
  type ClusterEntry,
  type EntryOf,
  type Kubeconfig,
  quotedName,
  type Section,
  type UserEntry,
} from './kubeconfig-file.ts';

/** One cluster and one user, with the flags applied and each path absolute. */
export interface Choice {
  cluster: ClusterEntry;
  user: UserEntry;
  context?: EntryOf<'context'>;
}

function namesIn(files: Kubeconfig[], section: Section): string[] {
  return [...new Set(files.flatMap((file) => file[section].map(({ name = '' }) => oneLine(name, 200))))];
}

export function chooseAnother(cause: string, files: Kubeconfig[], section: Section): ChoiceFault {
  const names = namesIn(files, section);
  if (names.length === 0) return new ChoiceFault(cause);
  const known = listed(names, 5);
  return new ChoiceFault(cause, `Pass --${section} with one of ${known}.`, section === 'context' ? known : undefined);
}

/** As in kubectl, the first file to define a name wins. */
function find<S extends Section>(files: Kubeconfig[], section: S, name = ''): EntryOf<S> | undefined {
  return files.flatMap((file) => file[section] as EntryOf<S>[]).find((entry) => entry.name === name);
}

function required<S extends Section>(files: Kubeconfig[], section: S, name: string): EntryOf<S> {
  const entry = find(files, section, name);
  if (entry) return entry;
  const near = didYouMean(oneLine(name, 200), namesIn(files, section));
  throw chooseAnother(`The kubeconfig has no ${section} ${quotedName(name)}.${near}`, files, section);
}

/** A path in a kubeconfig is relative to that file, and one in a flag to the working folder. */
const pathOf = (flag: string | undefined, path: string | undefined, file = '.'): string | undefined =>
  flag ? resolve(flag) : path && resolve(dirname(file), path);

function withClusterFlags(cluster: ClusterEntry, flags: ClusterFlags): ClusterEntry {
  const { server, tlsServerName, certificateAuthority, insecureSkipTlsVerify } = flags;
  const trust: ClusterEntry =
    certificateAuthority || insecureSkipTlsVerify ? { 'insecure-skip-tls-verify': insecureSkipTlsVerify } : cluster;
  return {
    ...cluster,
    server: server || cluster.server,
    'tls-server-name': server || tlsServerName ? tlsServerName : cluster['tls-server-name'],
    'insecure-skip-tls-verify': trust['insecure-skip-tls-verify'],
    'certificate-authority': pathOf(certificateAuthority, trust['certificate-authority'], cluster.file),
    'certificate-authority-data': trust['certificate-authority-data'],
    'disable-compression': flags.disableCompression || cluster['disable-compression'],
  };
}

function withUserFlags(user: UserEntry, flags: ClusterFlags): UserEntry {
  const { exec, file } = user;
  const isPath = exec?.command && /[\\/]/.test(exec.command);
  return {
    ...user,
    token: flags.token || user.token,
    tokenFile: flags.token ? undefined : pathOf(undefined, user.tokenFile, file),
    username: flags.username || user.username,
    password: flags.password || user.password,
    'client-certificate': pathOf(flags.clientCertificate, user['client-certificate'], file),
    'client-key': pathOf(flags.clientKey, user['client-key'], file),
    as: flags.as || user.as,
    'as-uid': flags.asUid || user['as-uid'],
    'as-groups': flags.asGroup ?? user['as-groups'],
    exec: isPath ? { ...exec, command: pathOf(undefined, exec.command, file) } : exec,
  };
}

/** `fallback` stands in where neither the files nor the flags name a server. */
export function choose(files: Kubeconfig[], flags: ClusterFlags, fallback?: Choice): Choice {
  const name = flags.context || files.find(({ current }) => current)?.current;
  const context = name ? required(files, 'context', name) : undefined;
  const entryOf = <S extends 'cluster' | 'user'>(section: S): EntryOf<S> | undefined => {
    const wanted = flags[section];
    return wanted ? required(files, section, wanted) : find(files, section, context?.[section]);
  };
  const [cluster, user] = [entryOf('cluster'), entryOf('user')];
  const standIn = cluster?.server || flags.server || context ? undefined : fallback;
  return {
    context,
    cluster: withClusterFlags(standIn?.cluster ?? cluster ?? {}, flags),
    user: withUserFlags(user ?? standIn?.user ?? {}, flags),
  };
}
