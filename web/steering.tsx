import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Card, Verb } from '../src/features/dashboard/model.ts';

const labels: Record<Verb, string> = { approve: 'Approve', suspend: 'Suspend', resume: 'Resume', undo: 'Undo' };

async function ask({ namespace, name, steering }: Card, verb: Verb): Promise<string> {
  try {
    const response = await fetch('api/steer', {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ namespace, name, verb, attempt: steering?.attempt }),
    });
    const { message, cause, fix } = (await response.json()) as Record<string, string | undefined>;
    return message ?? `${cause} ${fix}`;
  } catch {
    return 'No answer came, so it may or may not have been done.';
  }
}

/** Each button asks twice, which a double click does not answer. The question lapses when the rollout moves on to another attempt. */
export function Steering({ card }: { card: Card }): JSX.Element {
  const [asked, setAsked] = useState<{ verb: Verb; attempt?: string }>();
  const [answer, setAnswer] = useState('');
  const { verbs = [], attempt } = card.steering ?? {};
  const isAsked = (verb: Verb): boolean => asked?.verb === verb && asked.attempt === attempt;
  const press = (verb: Verb): void => {
    setAnswer('');
    setAsked(isAsked(verb) ? undefined : { verb, attempt });
    if (isAsked(verb)) void ask(card, verb).then(setAnswer);
  };
  return (
    <div class="steering">
      {verbs.map((verb) => (
        <button
          key={verb}
          type="button"
          aria-pressed={isAsked(verb)}
          onClick={({ detail: clicks }) => clicks < 2 && press(verb)}
          onBlur={() => setAsked(undefined)}
        >
          {isAsked(verb) ? `Confirm: ${verb} ${card.name}` : labels[verb]}
        </button>
      ))}
      <output>{answer}</output>
    </div>
  );
}
