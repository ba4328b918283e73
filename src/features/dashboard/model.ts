// What the server sends and the page shows. The page imports these types, so this file imports nothing.

/** Worst first. */
export const tones = ['bad', 'held', 'busy', 'good', 'idle'] as const;
export type Tone = (typeof tones)[number];

export type Verb = 'approve' | 'suspend' | 'resume' | 'undo';

export interface Note {
  reason: string;
  cause: string;
  fix?: string;
}

export interface StageMark {
  name: string;
  mark: 'done' | 'active' | 'held' | 'stopped' | 'ahead';
}

export interface PodDot {
  name: string;
  node?: string;
  digest?: string;
  verdict: string;
}

export interface ImageView {
  name: string;
  image: string;
  digest?: string;
  facts: [label: string, value: string][];
  /** Those with a problem first, and not all of a large workload's. */
  pods: PodDot[];
  podCount: number;
}

export interface Meter {
  label: string;
  detail?: string;
  done: number;
  failed: number;
  total: number;
}

export interface PastAttemptView {
  at: string;
  state: string;
  tone: Tone;
  images: string[];
  note?: Note;
  commit?: string;
  pullRequest?: string;
}

/** One row of the list, with all that its detail shows. */
export interface Card {
  /** `KIND/NAMESPACE/NAME`, which is also its link. */
  id: string;
  kind: 'rollout' | 'workload' | 'pull';
  namespace: string;
  name: string;
  /** What it moves or is, such as `deployment/api`. */
  subject?: string;
  /** For a group: the objects that it writes, each spelled as a subject. */
  members?: string[];
  state: string;
  tone: Tone;
  /** One sentence for where there is no note. */
  summary: string;
  /** The first is why it has its state. */
  notes: Note[];
  images: ImageView[];
  stages?: StageMark[];
  /** Pre-pull progress: for each image, then for each node. */
  meters?: Meter[];
  nodes?: Meter[];
  /** The latest attempt first. */
  history?: PastAttemptView[];
  /** What may be asked of it, and of which attempt. */
  steering?: { verbs: Verb[]; attempt?: string };
}

export interface About {
  server: string;
  namespace?: string;
  readOnly: boolean;
  /** Why the cards may be incomplete or old. */
  notices: string[];
  /** Some of the cards are still to come. */
  loading: boolean;
}

/** The first of a stream has every card. */
export interface Update {
  about: About;
  changed: Card[];
  removed: string[];
}
