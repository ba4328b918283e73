import { type Tone, tones } from './model.ts';

const statesByTone: Record<Tone, string[]> = {
  bad: ['Failed', 'RolledBack', 'Blocked', 'Failing', 'Stale'],
  held: ['Waiting', 'Unconfirmed'],
  busy: ['Progressing', 'Pulling'],
  good: ['Verified', 'Current', 'Succeeded'],
  idle: ['NoPods', 'Planned'],
};

/** Phases are open strings, and one that is unknown must not pass for good. */
export function toneOf(state: string): Tone {
  return tones.find((tone) => statesByTone[tone].includes(state)) ?? 'held';
}

export function worstOf(...some: Tone[]): Tone {
  return tones.find((tone) => some.includes(tone)) ?? 'idle';
}
