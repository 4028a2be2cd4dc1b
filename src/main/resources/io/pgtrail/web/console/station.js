// The parts that show how a group stands, for the overview and for its own page.

import { count, duration, h, notice } from './ui.js';

export const kindOf = ({ group }) => group.kind === 'REPLICAT' ? 'Replicat' : group.trail ? 'Pump' : 'Extract';

export function badge({ state, waitingFor }) {
  const [tone, word] = state === 'RUNNING' && waitingFor ? ['warn', 'Waiting']
    : { RUNNING: ['good', 'Running'], STARTING: ['warn', 'Starting'], ABENDED: ['bad', 'Abended'] }[state] ?? ['idle', 'Stopped'];
  return h('span.badge.' + tone, {}, word);
}

export const rateOf = (overview, name) => overview.latest.find((series) => series.group === name)?.points[0]?.perSecond ?? 0;

export const figure = (label, value) => h('div.figure', {}, h('span.muted', {}, label), h('b', {}, value));

export const figures = ({ group }, overview) =>
  [figure('Lag', group.lagKnown ? duration(group.lagSeconds) : 'unknown'), figure('Changes/s', count(rateOf(overview, group.name)))];

/** The last line of a failure is its remedy. */
export function troubles({ group, slot }, ...actions) {
  const lines = (group.failure ?? '').split('\n');
  const remedy = lines.length > 1 ? lines.pop() : null;
  return [
    group.state === 'ABENDED' && notice('bad', group.name + ' has abended', lines.join('\n'), remedy && h('p', {}, h('b', {}, 'What to do: '), remedy), actions),
    group.waitingFor && notice('warn', group.name + ' is waiting', group.waitingFor),
    slot?.problem && notice('warn', 'The slot of ' + group.name + ' cannot be read', slot.problem),
    [...new Set([...group.warnings, slot?.warning])].filter(Boolean).map((warning) => notice('warn', group.name, warning)),
  ];
}

export function progress({ group, task }) {
  if (!task) return null;
  return h('section.card.task', {},
    h('div.split', {}, h('strong', {}, group.name + ': ' + (task.doing || 'Starting')), task.rows > 0 && h('span.muted', {}, count(task.rows) + ' rows')),
    h('progress', { 'aria-label': task.doing, max: task.total || null, value: task.total ? task.done : null }));
}
