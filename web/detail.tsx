import { Fragment, type JSX } from 'preact';
import type { Card, ImageView, Meter, PastAttemptView } from '../src/features/dashboard/model.ts';
import { ago, digestColours, shortDigests, webLink } from './format.ts';
import { Bar, Dot, Fix, Stages, State } from './parts.tsx';
import { Steering } from './steering.tsx';

function Image({ image }: { image: ImageView }): JSX.Element {
  const { name, facts, pods, podCount } = image;
  const colourOf = digestColours(image);
  const nodes = [...new Set(pods.map(({ node }) => node))].sort();
  return (
    <section>
      <h3>{name}</h3>
      <dl>
        {[['image', image.image], ...facts.filter(([, value]) => value !== image.image)].map(([label, value = '']) => (
          <Fragment key={label}>
            <dt>{label}</dt>
            <dd title={value}>{shortDigests(value) || 'not resolved'}</dd>
          </Fragment>
        ))}
      </dl>
      <div class="nodes">
        {nodes.map((node) => (
          <div key={node} class="node">
            <h4>{node ?? 'on no node yet'}</h4>
            {pods
              .filter((pod) => pod.node === node)
              .map((pod) => (
                <div key={pod.name} class="pod">
                  <Dot pod={pod} colour={colourOf(pod)} />
                  <span>{pod.name}</span>
                  <small title={pod.digest}>
                    {[pod.digest?.split(':')[1]?.slice(0, 12), pod.verdict].filter(Boolean).join(' · ')}
                  </small>
                </div>
              ))}
          </div>
        ))}
      </div>
      {podCount > pods.length && <small>{podCount - pods.length} more pods; those with a problem come first.</small>}
    </section>
  );
}

function Meters({ title, meters }: { title: string; meters: Meter[] }): JSX.Element {
  return (
    <section>
      <h3>{title}</h3>
      {meters.map((meter) => (
        <div key={meter.label} class="meter">
          <span>
            {shortDigests(meter.label)} <small>{shortDigests(meter.detail ?? '')}</small>
          </span>
          <Bar {...meter} />
          <small>
            {meter.done}/{meter.total}
          </small>
        </div>
      ))}
    </section>
  );
}

function History({ history }: { history: PastAttemptView[] }): JSX.Element {
  return (
    <section>
      <h3>History</h3>
      {history.map(({ at, state, tone, images, note, commit, pullRequest }, position) => (
        <div key={position} class="past">
          <State state={state} tone={tone} />
          <div>
            <code>{shortDigests(images.join(', '))}</code>
            <small>
              <time dateTime={at} title={at}>
                {ago(at, Date.now())}
              </time>
              {commit && ` · commit ${commit.slice(0, 12)}`}
              {note && ` · ${note.reason}${position > 0 ? `: ${shortDigests(note.cause)}` : ''}`}{' '}
              {webLink(pullRequest) && (
                <a href={pullRequest} rel="noreferrer" target="_blank">
                  pull request
                </a>
              )}
            </small>
          </div>
        </div>
      ))}
    </section>
  );
}

export function Detail({ card, readOnly, close }: { card: Card; readOnly: boolean; close(): void }): JSX.Element {
  const { namespace, name, subject, state, tone, summary, notes, images, stages, meters, nodes, history } = card;
  const isFine = tone === 'good' || tone === 'idle';
  return (
    <article class="detail">
      <header>
        <h2>
          <span class="faint">{namespace}/</span>
          {name}
        </h2>
        <State state={state} tone={tone} />
        <small>{card.members?.length ? `${subject}: ${card.members.join(', ')}` : subject}</small>
        <button type="button" onClick={close} aria-label="Close" title="Close (Esc)">
          ✕
        </button>
      </header>
      {stages && <Stages stages={stages} named />}
      {(isFine || notes.length === 0 || meters) && <p>{shortDigests(summary)}</p>}
      {notes.map(({ reason, cause, fix }, position) => (
        <div key={position} class={`note ${position === 0 && !isFine ? tone : 'held'}`}>
          <b>{reason}</b>
          <p>{shortDigests(cause)}</p>
          {fix && <Fix text={fix} />}
        </div>
      ))}
      {card.steering && !readOnly && <Steering card={card} />}
      {images.map((image) => (
        <Image key={image.name} image={image} />
      ))}
      {meters?.length ? <Meters title="Nodes that hold each image" meters={meters} /> : null}
      {nodes?.length ? <Meters title="Images on each node" meters={nodes} /> : null}
      {history?.length ? <History history={history} /> : null}
    </article>
  );
}
