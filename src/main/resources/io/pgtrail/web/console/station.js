// The parts that show how a group stands.

import { h } from './dom.js';
import { bytes, count, duration } from './format.js';

const STATES = {
  RUNNING: ['good', 'Running'],
  STARTING: ['warn', 'Starting'],
  ABENDED: ['bad', 'Abended'],
  STOPPED: ['idle', 'Stopped'],
};

export function kindOf({ group }) {
  if (group.kind === 'REPLICAT') return 'Replicat';
  return group.trail ? 'Pump' : 'Extract';
}

export function badge({ state, waitingFor }) {
  const [tone, word] = state === 'RUNNING' && waitingFor ? ['warn', 'Waiting'] : STATES[state];
  return h(`span.badge.${tone}`, {}, word);
}

export const figure = (label, value) => h('div.figure', {}, h('span.muted', {}, label), h('b', {}, value));

export function figures({ group }, overview) {
  const rate = overview.latest.find((series) => series.group === group.name)?.points[0]?.perSecond;
  return [
    figure('Lag', group.lagKnown ? duration(group.lagSeconds) : 'unknown'),
    figure('Changes/s', rate === undefined ? 'unknown' : count(rate)),
  ];
}

export const retained = (slot) => (slot && !slot.problem ? bytes(slot.retainedBytes) : 'unknown');

export function progressBar(task) {
  const step = task?.doing || 'At work';
  return h(
    'div.task',
    {},
    h(
      'div.split',
      {},
      h('span', {}, step),
      task?.rows > 0 && h('span.muted', {}, `${count(task.rows)} rows`),
    ),
    h('progress', { 'aria-label': step, max: task?.total || null, value: task?.total ? task.done : null }),
  );
}

export const progress = ({ group, task }) =>
  task && h('section.card', {}, h('strong', {}, group.name), progressBar(task));
