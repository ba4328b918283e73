import { expect, test } from 'vitest';
import { pod, workloadOf } from '../../../test/support/objects.ts';
import { entry, node, problem } from '../../../test/support/pull-objects.ts';
import { judgePrePull, nodesToWarm } from './pre-pull.ts';

const few = [node('node1'), node('spare'), node('tainted', { taints: [{ key: 'gpu', effect: 'NoSchedule' }] })];
const many = [...few, ...Array.from({ length: 60 }, (_, index) => node(`n${index}`))];

test.each([
  { mode: 'Auto', pullIsDowntime: false, warmed: [] },
  { mode: 'Auto', warmed: ['node1', 'spare'] },
  { mode: 'Auto', all: many, warmed: ['node1'] },
  { mode: 'Auto', all: [], warmed: ['node1'] },
  { mode: 'Auto', pods: [], warmed: [] },
  { mode: 'Running', pullIsDowntime: false, warmed: ['node1'] },
  { mode: 'Eligible', pods: [], warmed: ['node1', 'spare'] },
  { mode: 'None', warmed: [] },
])('$mode warms $warmed (row %#)', ({ mode, warmed, all = few, pods = [pod('a', 'api:1')], pullIsDowntime = true }) => {
  expect(nodesToWarm(mode, workloadOf('api', 'api:1', pods, { pullIsDowntime }), all)).toEqual(warmed);
});

const failed = (reason: string, isNodesFault: boolean) =>
  entry('n1', 'failed', { problem: problem(reason), isNodesFault });

test.each([
  { first: failed('PullDenied', false), other: 'pulled', state: 'refused', warned: [] },
  { first: failed('NodeFull', true), other: 'pulled', warned: ['NodeFull'] },
  { first: failed('NodeFull', true), other: 'pending', state: 'prePulling', warned: ['NodeFull'] },
  { first: failed('PullTimedOut', true), other: 'pulled', warned: ['PullTimedOut'] },
  { first: failed('PullTimedOut', true), state: 'refused', warned: [] },
])('$first.problem.reason beside a node that is $other holds as $state', ({ first, other, state, warned }) => {
  const { hold, warnings } = judgePrePull([first, ...(other ? [entry('n2', other)] : [])]);
  expect([hold?.state, warnings.map(({ reason }) => reason)]).toEqual([state, warned]);
});
