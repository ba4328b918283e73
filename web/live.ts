import { useEffect, useState } from 'preact/hooks';
import type { About, Card, Update } from '../src/features/dashboard/model.ts';
import { hashOf, type View, viewOf } from './view.ts';

export interface Live {
  about?: About;
  cards: Card[];
  connected: boolean;
}

const reconnectMs = 1000;

export function useLive(): Live {
  const [live, setLive] = useState<Live>({ cards: [], connected: false });
  useEffect(() => {
    let stream: EventSource;
    // The browser's own retry gives up when a proxy answers with an error.
    const connect = (): void => {
      const cards = new Map<string, Card>();
      stream = new EventSource('api/updates');
      stream.onmessage = ({ data }: MessageEvent<string>) => {
        const { about, changed, removed } = JSON.parse(data) as Update;
        for (const id of removed) cards.delete(id);
        for (const card of changed) cards.set(card.id, card);
        setLive({ about, cards: [...cards.values()], connected: true });
      };
      stream.onerror = () => {
        stream.close();
        setLive((before) => ({ ...before, connected: false }));
        setTimeout(connect, reconnectMs);
      };
    };
    connect();
    return () => stream.close();
  }, []);
  return live;
}

/** The view lives in the address, so that a link shows another person the same. */
export function useView(): [View, (change: Partial<View>) => void] {
  const [view, setView] = useState(viewOf(location.hash));
  useEffect(() => {
    const read = (): void => setView(viewOf(location.hash));
    addEventListener('hashchange', read);
    return () => removeEventListener('hashchange', read);
  }, []);
  const change = (fields: Partial<View>): void => {
    const next = { ...viewOf(location.hash), ...fields };
    history.replaceState(null, '', hashOf(next));
    setView(next);
  };
  return [view, change];
}
