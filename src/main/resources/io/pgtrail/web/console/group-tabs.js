// The tabs of a group's page.

import { call, isOperator } from './api.js';
import { h, put } from './dom.js';
import { count, moment, tableName } from './format.js';
import { attempt, button, outcomePlace } from './forms.js';
import { empty, log, table } from './widgets.js';

const MEASURES = ['inserts', 'updates', 'deletes', 'truncates', 'discards', 'ignores'];

function counts({ tables }) {
  if (tables.length === 0) return empty('No changes counted', 'Counts begin with each start of the group.');
  const destination = (flow) => flow.trail ?? (flow.target ? tableName(flow.target) : 'No MAP takes it');
  const rows = tables.map((entry) => [
    tableName(entry.flow.source),
    destination(entry.flow),
    ...MEASURES.map((measure) => count(entry.counts[measure])),
  ]);
  return table(
    ['Table', 'Goes to', '#Inserts', '#Updates', '#Deletes', '#Truncates', '#Discards', '#Ignored'],
    rows,
  );
}

function ddl({ commands }) {
  if (commands.length === 0)
    return empty('No DDL so far', 'Schema changes show here as they are applied or passed over.');
  const rows = commands
    .toReversed()
    .map((entry) => [
      moment(entry.committed),
      [entry.command, entry.statements.map((sql) => h('code.block', {}, sql))],
      entry.role,
      [entry.outcome.replace('_', ' ').toLowerCase(), h('div.muted', {}, entry.remark)],
    ]);
  return table(['Committed', 'Command', 'By', 'Outcome'], rows);
}

function discarded(line) {
  try {
    const entry = JSON.parse(line);
    const change = `${entry.operation} ${entry.tables.map(tableName).join(', ')}`;
    return [
      moment(entry.discarded),
      change,
      entry.reason,
      h('code', {}, JSON.stringify(entry.after ?? entry.before)),
    ];
  } catch {
    return ['', '', 'A line that a crash has cut short.', h('code', {}, line)];
  }
}

function discards({ lines }) {
  if (lines.length === 0)
    return empty('Nothing was discarded', 'Changes that REPERROR or a skip passes over show here.');
  return table(['When', 'Change', 'Why', 'Row'], lines.toReversed().map(discarded));
}

/** They can be large, so they are fetched only when they are asked for. */
function earlierReports(route) {
  const outcome = outcomePlace();
  const control = button('Show earlier reports', () => attempt(control, outcome, show));
  const place = h('div.stack', {}, h('div', {}, control), outcome);

  async function show() {
    const { earlier } = await call('GET', `${route}/reports`);
    const reports = earlier.map(({ lines }, index) =>
      h('div', {}, h('h2', {}, index === 0 ? 'The run before' : `${index + 1} runs before`), log(lines)),
    );
    put(place, reports.length === 0 ? h('p.muted', {}, 'There is no earlier report.') : reports);
  }

  return place;
}

const isReplicat = (group) => group.kind === 'REPLICAT';

/** Each draws the answer of the route of its name, and may have a part below that is not refreshed. */
export const TABS = new Map([
  ['counts', { label: 'Tables', draw: counts }],
  ['ddl', { label: 'DDL', draw: ddl, isFor: isReplicat }],
  ['report', { label: 'Report', draw: ({ lines }) => log(lines), below: earlierReports }],
  ['discards', { label: 'Discards', draw: discards, isFor: (group) => isReplicat(group) && isOperator() }],
  ['parameters', { label: 'Parameters' }],
]);
