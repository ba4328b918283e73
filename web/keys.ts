import { useLayoutEffect } from 'preact/hooks';
import type { Card } from '../src/features/dashboard/model.ts';
import { switchTheme } from './theme.ts';
import { type View, viewOf } from './view.ts';

export const keyHelp = [
  ['/', 'search'],
  ['j k', 'next, previous'],
  ['c', 'copy the fix'],
  ['t', 'light or dark'],
  ['Esc', 'close'],
] as const;

export function useKeys(cards: Card[], change: (fields: Partial<View>) => void): void {
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      const search = document.querySelector('input');
      const isTyping = event.target === search;
      const { open } = viewOf(location.hash);
      const move = (by: number) => (): void => {
        const position = cards.findIndex(({ id }) => id === open);
        search?.blur();
        change({ open: (cards[position < 0 ? 0 : position + by] ?? cards[position])?.id ?? '' });
      };
      const actions: Record<string, (() => void) | false> = {
        ArrowDown: move(1),
        ArrowUp: move(-1),
        Enter: isTyping && move(0),
        Escape: () => (isTyping ? search?.blur() : change(open ? { open: '' } : { q: '' })),
        j: !isTyping && move(1),
        k: !isTyping && move(-1),
        '/': !isTyping && (() => search?.focus()),
        c: !isTyping && (() => document.querySelector<HTMLElement>('.copy')?.click()),
        t: !isTyping && switchTheme,
      };
      const action = actions[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  });
}
