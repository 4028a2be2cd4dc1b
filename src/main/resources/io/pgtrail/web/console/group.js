// One group: its state, its counts and its files.

import { call, get, isOperator } from './api.js';
import { charts } from './charts.js';
import { editor } from './editor.js';
import { badge, figure, figures, kindOf, progress, troubles } from './station.js';
import { attempt, bytes, count, duration, empty, h, put, refresh, table, tableName } from './ui.js';

const log = (lines) => h('div.log', { tabindex: 0 }, h('pre', {}, lines.join('\n')));

function change(line) {
  try {
    const entry = JSON.parse(line);
    return [new Date(entry.discarded).toLocaleString(), entry.operation + ' ' + entry.tables.map(tableName).join(', '), entry.reason, h('code', {}, JSON.stringify(entry.after ?? entry.before))];
  } catch {
    return ['', '', 'A line that a crash has cut short.', h('code', {}, line)];
  }
}

/** Each draws the answer of the route of its name. */
const TABS = {
  counts: ['Tables', ({ tables }) => tables.length === 0 ? empty('No changes counted', 'Counts begin with each start of the group.')
    : table(['Table', 'Goes to', '#Inserts', '#Updates', '#Deletes', '#Truncates', '#Discards', '#Ignored'], tables.map(({ flow, counts }) => [
      tableName(flow.source), flow.trail ?? (flow.target ? tableName(flow.target) : 'No MAP takes it'),
      ...['inserts', 'updates', 'deletes', 'truncates', 'discards', 'ignores'].map((measure) => count(counts[measure]))]))],
  ddl: ['DDL', ({ commands }) => commands.length === 0 ? empty('No DDL so far', 'Schema changes show here as they are applied or passed over.')
    : table(['Committed', 'Command', 'By', 'Outcome'], commands.reverse().map((entry) => [
      new Date(entry.committed).toLocaleString(), [entry.command, entry.statements.map((sql) => h('code.block', {}, sql))], entry.role, [entry.outcome.replace('_', ' ').toLowerCase(), h('div.muted', {}, entry.remark)]]))],
  report: ['Report', ({ lines }) => log(lines)],
  discards: ['Discards', ({ lines }) => lines.length === 0 ? empty('Nothing was discarded', 'Changes that REPERROR or a skip passes over show here.')
    : table(['When', 'Change', 'Why', 'Row'], lines.reverse().map(change))],
  parameters: ['Parameters'],
};

export function groupPage(page, name, wanted) {
  const tab = wanted in TABS ? wanted : 'counts';
  const route = 'groups/' + encodeURIComponent(name);
  const [head, outcome, state, tabs, content] = [h('div.split.heading'), h('div', { role: 'alert' }), h('div.stack'), h('nav.tabs', { 'aria-label': 'Details' }), h('section.card')];
  put(page, head, outcome, state, tabs, content);
  if (tab === 'parameters') editor(content, name);

  let isBusy = false;
  const action = (verb, label) => h('button' + (verb === 'start' ? '.primary' : ''), {
    async onclick({ target }) {
      isBusy = true;
      await attempt(target, outcome, () => call('POST', route + '/' + verb));
      isBusy = false;
    },
  }, label);

  return async () => {
    const [overview, history, details] = await Promise.all([get('overview'), get('history'), TABS[tab][1] && get(route + '/' + tab)]);
    const station = overview.stations.find(({ group }) => group.name === name);
    if (!station) throw { code: 'gone', problem: 'There is no group ' + name + '.', remedy: 'It may have been deleted.' };
    const { group, slot } = station;
    if (!isBusy) {
      refresh(head, h('h1', {}, h('span.muted', {}, kindOf(station)), ' ', group.name, ' ', badge(group)),
        isOperator() && (group.pid ? action('stop', 'Stop') : action('start', group.state === 'ABENDED' ? 'Start again' : 'Start')));
    }
    refresh(state, h('div.stack', { role: 'status' }, troubles(station)), progress(station),
      h('div.card.figures', {}, figures(station, overview), figure('Changes since its start', count(station.operations)),
        figure('Last checkpoint', group.lsn ? duration(group.secondsSinceCheckpoint) + ' ago' : '–'), figure('LSN', group.lsn ?? '–'), slot && figure('WAL kept', bytes(slot.retainedBytes))),
      charts(history.groups.filter((series) => series.group === name)));
    refresh(tabs, Object.entries(TABS)
      .filter(([key]) => (group.kind === 'REPLICAT' || !['ddl', 'discards'].includes(key)) && (key !== 'discards' || isOperator()))
      .map(([key, [label]]) => h('a', { href: '#/' + route + '/' + key, 'aria-current': key === tab && 'page' }, label)));
    if (details) refresh(content, TABS[tab][1](details));
  };
}
