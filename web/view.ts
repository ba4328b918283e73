import { type Card, type Tone, tones } from '../src/features/dashboard/model.ts';

/** All that a link holds. An empty field is left out of it. */
export interface View {
  q: string;
  kind: string;
  tone: string;
  open: string;
}

export function viewOf(hash: string): View {
  const given = new URLSearchParams(hash.replace(/^#/, ''));
  const field = (name: keyof View): string => given.get(name) ?? '';
  return { q: field('q'), kind: field('kind'), tone: field('tone'), open: field('open') };
}

export function hashOf(view: View): string {
  const fields = Object.entries(view).filter(([, value]) => value);
  return `#${new URLSearchParams(fields).toString().replaceAll('%2F', '/')}`;
}

const rank = ({ tone }: Card): number => tones.indexOf(tone);
const texts = new WeakMap<Card, string>();

function textOf(card: Card): string {
  const { namespace, name, subject, members = [], state, notes, images, meters = [], nodes = [] } = card;
  const text =
    texts.get(card) ??
    [
      [`${namespace}/${name}`, subject, state, ...members],
      notes.flatMap(({ reason, cause }) => [reason, cause]),
      images.flatMap(({ image, digest, pods }) => [image, digest, ...pods.flatMap((pod) => Object.values(pod))]),
      [...meters, ...nodes].flatMap(({ label, detail }) => [label, detail]),
    ]
      .flat()
      .join(' ')
      .toLowerCase();
  texts.set(card, text);
  return text;
}

/** Among all kinds, a rollout speaks for its workload, unless `check` finds that worse off. */
function withoutRepeats(cards: Card[]): Card[] {
  const place = (card: Card, subject = card.subject): string => `${card.namespace} ${subject}`;
  const spokenFor = (card: Card): [string, Card][] =>
    (card.members ?? [card.subject]).map((subject) => [place(card, subject), card]);
  const rollouts = new Map(cards.filter(({ kind }) => kind === 'rollout').flatMap(spokenFor));
  return cards.filter((card) => {
    const rollout = card.kind === 'workload' ? rollouts.get(place(card)) : undefined;
    return !rollout || (card.tone === 'bad' && rollout.tone !== 'bad');
  });
}

/** Problems first. The counts ignore the chosen tone, so that each says what choosing it would show. */
export function arrange(all: Card[], view: View): { cards: Card[]; counts: Map<Tone, number> } {
  const words = view.q.toLowerCase().split(/\s+/).filter(Boolean);
  const found = all.filter(
    (card) => (!view.kind || card.kind === view.kind) && words.every((word) => textOf(card).includes(word)),
  );
  const listed = withoutRepeats(found);
  const name = ({ namespace, name, id }: Card): string => `${namespace} ${name} ${id}`;
  return {
    cards: listed
      .filter(({ tone }) => !view.tone || tone === view.tone)
      .sort((a, b) => rank(a) - rank(b) || (name(a) < name(b) ? -1 : 1)),
    counts: new Map(tones.map((tone) => [tone, listed.filter((card) => card.tone === tone).length])),
  };
}
