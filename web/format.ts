import type { Card, ImageView, PodDot } from '../src/features/dashboard/model.ts';

export function shortDigests(text: string): string {
  return text.replace(/\b(sha(?:256|512):[0-9a-f]{12})[0-9a-f]{52,}/g, '$1…');
}

export function ago(time: string, now: number): string {
  const seconds = Math.max(0, Math.round((now - Date.parse(time)) / 1000));
  const units = [
    ['day', 86_400],
    ['hour', 3600],
    ['minute', 60],
  ] as const;
  const [unit, length] = units.find(([, span]) => seconds >= span) ?? ['second', 1];
  return new Intl.RelativeTimeFormat('en').format(-Math.floor(seconds / length), unit);
}

export const kindLabels: Record<Card['kind'], string> = {
  rollout: 'Rollouts',
  workload: 'Workloads',
  pull: 'Pre-pulls',
};

const otherColours = 5;

/** Colour 0 is the wanted content. Each other digest takes the next, so that two on one image never look alike. */
export function digestColours({ digest: wanted, pods }: ImageView): (pod: PodDot) => string {
  const isWanted = ({ digest, verdict }: PodDot): boolean => digest === wanted || verdict === 'Current';
  const others = [...new Set(pods.flatMap((pod) => (pod.digest && !isWanted(pod) ? pod.digest : [])))].sort();
  return (pod) => {
    if (!pod.digest) return 'digest-none';
    return isWanted(pod) ? 'digest-0' : `digest-${1 + (others.indexOf(pod.digest) % otherColours)}`;
  };
}

/** A link from the cluster is followed only if it is a web page. */
export function webLink(url: string | undefined): string | undefined {
  return url && /^https?:\/\//i.test(url) ? url : undefined;
}
