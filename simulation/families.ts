import type { Family } from './family.ts';
import type { AnyHistory } from './history/history.ts';
import { releases } from './releases/family.ts';
import { rollouts } from './rollouts.ts';

export const families: Family[] = [rollouts, releases];

export const familyOfSeed = (seed: number): Family => (seed % 3 === 2 ? releases : rollouts);
export const familyOf = ({ setup }: AnyHistory): Family => ('stages' in setup ? releases : rollouts);
export const generate = (seed: number): AnyHistory => familyOfSeed(seed).generate(seed);
