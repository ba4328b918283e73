import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ImageView, Meter, PodDot, StageMark, Tone } from '../src/features/dashboard/model.ts';
import { digestColours, shortDigests } from './format.ts';

const stageSigns = { done: '✓', active: '…', held: '‖', stopped: '✕', ahead: '' };
const podSigns: Record<string, string> = { Current: '', Stale: '≠', Failing: '✕', Progressing: '…' };

export function State({ state, tone }: { state: string; tone: Tone }): JSX.Element {
  return <span class={`state ${tone}`}>{state}</span>;
}

export function Stages({ stages, named }: { stages: StageMark[]; named?: boolean }): JSX.Element {
  return (
    <ol class={named ? 'stages named' : 'stages'} aria-label="Stages">
      {stages.map(({ name, mark }) => (
        <li key={name} class={mark} title={`${name}: ${mark}`} aria-label={`${name}: ${mark}`}>
          <i>{stageSigns[mark]}</i>
          {named && name}
        </li>
      ))}
    </ol>
  );
}

/** The colour tells the digest, and the sign the verdict. */
export function Dot({ pod, colour }: { pod: PodDot; colour: string }): JSX.Element {
  const label = [pod.name, pod.node, shortDigests(pod.digest ?? ''), pod.verdict].filter(Boolean).join(' · ');
  return (
    <i class={`dot ${colour}`} role="img" title={label} aria-label={label}>
      {podSigns[pod.verdict] ?? '?'}
    </i>
  );
}

export function Dots({ image, most }: { image: ImageView; most: number }): JSX.Element {
  const colourOf = digestColours(image);
  const shown = image.pods.slice(0, most);
  return (
    <span class="dots">
      {shown.map((pod) => (
        <Dot key={pod.name} pod={pod} colour={colourOf(pod)} />
      ))}
      {image.podCount > shown.length && <small>+{image.podCount - shown.length}</small>}
    </span>
  );
}

export function Bar({ done, failed, total }: Omit<Meter, 'label'>): JSX.Element {
  const width = (part: number): { width: string } => ({ width: `${total ? (100 * part) / total : 0}%` });
  return (
    <span class="bar" role="progressbar" aria-valuenow={done} aria-valuemax={total} title={`${done} of ${total}`}>
      <i class="good" style={width(done)} />
      <i class="bad" style={width(failed)} />
    </span>
  );
}

/** Without a secure context there is no clipboard, so the text is selected instead. */
export function Fix({ text }: { text: string }): JSX.Element {
  const [label, setLabel] = useState('Copy');
  const command = /(?:^|: )((?:landfall|kubectl|docker|helm) .*[^.])$/.exec(text)?.[1];
  const copy = async (button: HTMLElement): Promise<void> => {
    try {
      await navigator.clipboard.writeText(command ?? text);
      setLabel('Copied');
    } catch {
      getSelection()?.selectAllChildren(button.parentElement?.querySelector('code') ?? button);
      setLabel('Selected');
    }
    setTimeout(() => setLabel('Copy'), 1500);
  };
  return (
    <div class="fix">
      <p>
        {command && text.slice(0, -command.length)}
        <code class={command ? '' : 'prose'}>{command ?? text}</code>
      </p>
      <button type="button" class="copy" onClick={({ currentTarget }) => void copy(currentTarget)}>
        {label}
      </button>
    </div>
  );
}
