import type { CheckSpec } from '../../../src/model/api/release-spec.ts';
import { sampleOfHttp, sampleOfPrometheus } from '../../../src/model/release/answers.ts';
import type { Sample } from '../../../src/model/release/samples.ts';
import type { Effects } from '../../landfall/effects.ts';
import type { Answered, Stage } from './stage.ts';

/** The servers that a stage's checks ask. They answer for the pods that are Ready. */

const noAnswer = new Error('The server does not answer.');

function answerOf({ world, troubles, latest }: Stage, kind: Answered['kind']): Answered['answer'] {
  const serving = latest.members.flatMap(({ pods }) => pods.filter(({ readySince }) => readySince !== undefined));
  const defects = serving.flatMap(({ containers }) =>
    Object.values(containers).map(({ build }) => build && world.defects.get(build)),
  );
  const lacksData = kind === 'prometheus' && (troubles.has('noData') || defects.includes('noMetrics'));
  if (troubles.has('serverDown') || serving.length === 0 || lacksData) return 'none';
  return troubles.has('badAnswers') || defects.includes('errors') ? 'bad' : 'good';
}

function sampleOf({ http, prometheus }: CheckSpec, answer: Answered['answer']): Sample | undefined {
  if (http && answer !== 'none') return sampleOfHttp(http, { status: answer === 'good' ? 200 : 500, body: '' });
  const result = answer === 'none' ? [] : [{ metric: {}, value: [0, answer === 'good' ? '0' : '0.3'] }];
  const body = JSON.stringify({ status: 'success', data: { resultType: 'vector', result } });
  return prometheus && sampleOfPrometheus(prometheus, { status: 200, body });
}

/** The stage's record has what reached Landfall, so an answer that is lost counts as none. */
export async function askServer(effects: Effects, stage: Stage, check: CheckSpec): Promise<Sample> {
  const kind = check.http ? 'http' : 'prometheus';
  const asked: Answered = { at: stage.world.clock.now, kind, answer: 'none' };
  stage.answers.push(asked);
  asked.answer = await effects
    .perform(
      'ask',
      () => answerOf(stage, kind),
      () => noAnswer,
    )
    .catch(() => 'none');
  return sampleOf(check, asked.answer) ?? { kind: 'none', text: noAnswer.message };
}
