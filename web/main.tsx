import { type JSX, render } from 'preact';
import { useEffect, useMemo } from 'preact/hooks';
import { type Tone, tones } from '../src/features/dashboard/model.ts';
import { Detail } from './detail.tsx';
import { kindLabels } from './format.ts';
import { keyHelp, useKeys } from './keys.ts';
import { List } from './list.tsx';
import { useLive, useView } from './live.ts';
import { restoreTheme, switchTheme } from './theme.ts';
import { arrange } from './view.ts';

const toneLabels: Record<Tone, string> = {
  bad: 'need attention',
  held: 'waiting or unconfirmed',
  busy: 'under way',
  good: 'as asked',
  idle: 'idle',
};

function Dashboard(): JSX.Element {
  const { about, cards: all, connected } = useLive();
  const [view, change] = useView();
  const { cards, counts } = useMemo(() => arrange(all, view), [all, view.q, view.kind, view.tone]);
  const open = all.find(({ id }) => id === view.open);
  const isLoading = about?.loading ?? true;
  const problems = counts.get('bad');
  useKeys(cards, change);
  useEffect(() => {
    document.title = problems ? `(${problems}) Landfall` : 'Landfall';
  }, [problems]);
  const notices = [
    ...(about && !connected ? ['The connection to Landfall is lost, so what is shown may be old.'] : []),
    ...(about?.notices ?? []),
    ...(view.open && !open && !isLoading ? [`There is no ${view.open} here.`] : []),
  ];
  const nothing = all.length > 0 ? 'Nothing matches.' : 'There are no workloads, rollouts or pre-pulls here.';
  return (
    <>
      <header class="top">
        <h1>
          <img src="icon.svg" alt="" /> Landfall
        </h1>
        <input
          type="search"
          aria-label="Search"
          placeholder="Search names, images, digests, nodes and reasons"
          value={view.q}
          onInput={({ currentTarget }) => change({ q: currentTarget.value })}
        />
        <small class={connected ? 'link live' : 'link'}>
          {about ? `${about.server} · ${about.namespace ?? 'all namespaces'}` : 'connecting'}
          {about?.readOnly && ' · read-only'}
        </small>
        <button type="button" onClick={switchTheme} aria-label="Light or dark" title="Light or dark (t)">
          ◐
        </button>
      </header>
      <div class="filters">
        {tones.map((tone) => (
          <button
            key={tone}
            type="button"
            class={`count ${counts.get(tone) ? tone : 'idle'}`}
            aria-pressed={view.tone === tone}
            onClick={() => change({ tone: view.tone === tone ? '' : tone })}
          >
            <b>{counts.get(tone)}</b> {toneLabels[tone]}
          </button>
        ))}
        {isLoading && <small>loading…</small>}
        <span class="kinds">
          {Object.entries({ '': 'All', ...kindLabels }).map(([kind, label]) => (
            <button key={kind} type="button" aria-pressed={view.kind === kind} onClick={() => change({ kind })}>
              {label}
            </button>
          ))}
        </span>
      </div>
      <div role="status">
        {notices.map((notice) => (
          <p key={notice} class="notice">
            {notice}
          </p>
        ))}
      </div>
      <main class={connected ? '' : 'old'}>
        <List cards={cards} view={view} empty={isLoading ? 'Looking at the cluster…' : nothing} />
        {open && (
          <Detail key={open.id} card={open} readOnly={about?.readOnly ?? true} close={() => change({ open: '' })} />
        )}
      </main>
      <footer>
        {keyHelp.map(([keys, action]) => (
          <small key={keys}>
            <kbd>{keys}</kbd> {action}
          </small>
        ))}
      </footer>
    </>
  );
}

restoreTheme();
render(<Dashboard />, document.body);
