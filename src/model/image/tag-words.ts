/** The words that publishers put in tags, and what each means. */

const anyOf = (words: string): string => `(?:${words.trim().split(/\s+/).join('|')})`;

/** A release's codename is its version, so `bookworm` follows `bullseye`. Oldest first. */
const codenames = {
  debian: 'wheezy jessie stretch buster bullseye bookworm trixie forky duke'.split(' '),
  ubuntu: 'trusty xenial bionic focal jammy lunar mantic noble oracular plucky questing resolute'.split(' '),
};

const systems = `alpine debian ubuntu ubi centos rocky rockylinux alma almalinux oracle oraclelinux fedora amazonlinux
  azurelinux mariner photon wolfi distroless scratch busybox windows windowsservercore nanoserver ltsc musl glibc uclibc`;
const processors = 'amd arm armhf armv aarch x86 s390x ppc64le riscv cpu cpuv gpu cuda cudnn rocm openvino';
const runtimes = 'jdk jre java openjdk corretto temurin php python py node perl otp pg';
const editions = `slim minimal full lite debug rootless nonroot unprivileged fips fpm cli zts apache nginx dind management
  otel chiseled headless builder enterprise community oss ee ce`;
const allCodenames = Object.values(codenames).flat().join(' ');

const flavourWord = new RegExp(
  `(?:^|[-_.])${anyOf([systems, processors, runtimes, editions, allCodenames].join(' '))}(?![a-z])`,
  'i',
);
const versionedFlavour = new RegExp(`^${anyOf([systems, processors, runtimes].join(' '))}$`, 'i');
const releaseName = new RegExp(`^${anyOf('latest stable lts mainline current release')}$`, 'i');
const channel = new RegExp(
  `^${anyOf('main master trunk develop development edge tip head nightly canary alpha beta rc sha git commit build version')}$`,
  'i',
);
const workBranch = new RegExp(`^${anyOf('pr mr pull feature feat fix bugfix renovate dependabot')}(?![a-z])`, 'i');
const stage = new RegExp(`^${anyOf('alpha beta rc cr ea m a b pre preview snapshot milestone')}(?![a-z])`, 'i');
const stageOrFlavour = new RegExp(`^${anyOf('dev devel nightly canary next test unstable')}(?![a-z])`, 'i');
const compactDate = /^(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])[0-3][0-9](?:[0-9]{2}){0,3}$/;
const commitId = /^(?:g|git|sha)?[0-9a-f]{7,64}$/;

/** Whether it holds a word that is a flavour for certain. Any other may be a prerelease with a name of its own. */
export const isWellKnownFlavour = (text: string): boolean => flavourWord.test(text);

/** A number after such a word is its version, as in `cuda.12`, and no count of builds, as in `ee.0`. */
export const hasOwnVersions = (word: string): boolean => versionedFlavour.test(word);

/** A name that publishers move from release to release. */
export const isReleaseName = (word: string): boolean => releaseName.test(word);

/** Says where a build comes from, and nothing of what is in it. */
export const isChannel = (word: string): boolean => channel.test(word) || isReleaseName(word);

export const isBranch = (word: string): boolean => /^(?:main|master|trunk|develop)$/.test(word);

/** The words and numbers after `pr` or `feature` are the branch's name. */
export const isWorkBranch = (tag: string): boolean => workBranch.test(tag);

export const isPrereleaseWord = (word: string): boolean => stage.test(word);

/** `dev.5` leads up to a release, but a bare `dev` is published beside each one. */
export const isPrereleaseIfNumbered = (word: string): boolean => stageOrFlavour.test(word);

/** `20240131`, with or without the time of day. */
export const isCompactDate = (digits: string): boolean => compactDate.test(digits);

/** One short commit ID in 27 has no letter. Longer numbers are timestamps and the IDs of CI runs. */
export function isCommitId(word: string): boolean {
  if (!commitId.test(word)) return false;
  return /[a-z]/.test(word) || word.length === 40 || (word.length <= 8 && !isCompactDate(word));
}

export function releaseOfCodename(word: string): { system: string; position: number } | undefined {
  for (const [system, names] of Object.entries(codenames)) {
    if (names.includes(word)) return { system, position: names.indexOf(word) };
  }
  return undefined;
}
