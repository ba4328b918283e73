import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Card } from '../src/features/dashboard/model.ts';
import { shortDigests } from './format.ts';
import { Bar, Dots, Stages, State } from './parts.tsx';
import { hashOf, type View } from './view.ts';

/** As in style.css. Rows of one height let the list draw only those in sight. */
const rowHeight = 64;
const spareRows = 6;

function Row({ card, view, top }: { card: Card; view: View; top: number }): JSX.Element {
  const { id, namespace, name, subject, state, tone, summary, notes, images, stages, meters = [] } = card;
  const note = tone === 'good' || tone === 'idle' ? undefined : notes[0];
  const sum = (field: 'done' | 'failed' | 'total'): number => meters.reduce((all, meter) => all + meter[field], 0);
  const image = images.find(({ pods }) => pods.some(({ verdict }) => verdict !== 'Current')) ?? images[0];
  return (
    <a class="row" href={hashOf({ ...view, open: id })} aria-current={id === view.open} style={{ top: `${top}px` }}>
      <State state={state} tone={tone} />
      <span class="title">
        <span class="faint">{namespace}/</span>
        <b>{name}</b> <small>{card.kind === 'rollout' ? `rollout of ${subject}` : (subject ?? 'pre-pull')}</small>
      </span>
      <span class="glance">
        {image && <Dots image={image} most={8} />}
        {stages && <Stages stages={stages} />}
        {meters.length > 0 && <Bar done={sum('done')} failed={sum('failed')} total={sum('total')} />}
      </span>
      <span class="why">
        {note && <b>{note.reason} </b>}
        {shortDigests(note?.cause ?? summary)}
      </span>
    </a>
  );
}

export function List({ cards, view, empty }: { cards: Card[]; view: View; empty: string }): JSX.Element {
  const frame = useRef<HTMLElement>(null);
  const [scrollTop, setScrollTop] = useState(0);
  const position = cards.findIndex(({ id }) => id === view.open);
  const isListed = position >= 0;
  // Only a new choice scrolls. A row that moves as its state changes must not drag the list along.
  useLayoutEffect(() => {
    const list = frame.current;
    if (!list || !isListed) return;
    const top = position * rowHeight;
    list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + rowHeight - list.clientHeight));
  }, [view.open, isListed]);
  const inSight = Math.ceil(Math.max(innerHeight, screen.height) / rowHeight);
  const first = Math.max(0, Math.min(Math.floor(scrollTop / rowHeight), cards.length - inSight) - spareRows);
  return (
    <nav
      class="list"
      aria-label="Results"
      ref={frame}
      onScroll={({ currentTarget }) => setScrollTop(currentTarget.scrollTop)}
    >
      {cards.length === 0 && <p class="empty">{empty}</p>}
      <div style={{ height: `${cards.length * rowHeight}px` }}>
        {cards.slice(first, first + inSight + 2 * spareRows).map((card, offset) => (
          <Row key={card.id} card={card} view={view} top={(first + offset) * rowHeight} />
        ))}
      </div>
    </nav>
  );
}
