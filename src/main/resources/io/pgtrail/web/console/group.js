// One group: its state, its counts and its files.

import { call, Failure, get, isOperator } from './api.js';
import { charts } from './charts.js';
import { h, put, refresh } from './dom.js';
import { editor } from './editor.js';
import { count, duration, groupLink } from './format.js';
import { attempt, button, outcomePlace } from './forms.js';
import { TABS } from './group-tabs.js';
import { badge, figure, figures, kindOf, progress, retained } from './station.js';
import { troubles } from './troubles.js';
import { failed } from './widgets.js';

function allFigures(station, overview) {
  const { group, slot } = station;
  return h(
    'div.card.figures',
    {},
    figures(station, overview),
    figure(group.pid ? 'Changes since its start' : 'Changes in its last run', count(station.operations)),
    figure('Last checkpoint', group.lsn ? `${duration(group.secondsSinceCheckpoint)} ago` : 'none'),
    figure('LSN', group.lsn ?? 'none'),
    slot && figure('WAL kept', retained(slot)),
  );
}

export function groupPage(page, name, firstTab) {
  const route = `groups/${name}`;
  const [head, outcome, state] = [h('div.split.heading'), outcomePlace(), h('div.stack')];
  const [tabs, content] = [h('nav.tabs', { 'aria-label': 'Details' }), h('section.card.stack.details')];
  let current;
  let group;
  let isBusy = false;
  put(page, head, outcome, state, tabs, content);

  function control(verb, label) {
    async function run({ target }) {
      isBusy = true;
      await attempt(target, outcome, () => call('POST', `${route}/${verb}`));
      isBusy = false;
    }
    return button(label, run, verb === 'start' ? '.primary' : '');
  }

  function drawTabs() {
    const link = ([key, { label }]) =>
      h('a', { href: groupLink(name, key), 'aria-current': key === current.key && 'page' }, label);
    refresh(tabs, group && [...TABS].filter(([, tab]) => tab.isFor?.(group) ?? true).map(link));
  }

  /** A tab that is refused says so in its own place. */
  async function updateTab() {
    const { key, tab, place } = current;
    if (tab.draw) refresh(place, await get(`${route}/${key}`).then(tab.draw, failed));
  }

  function showTab(wanted) {
    const key = TABS.has(wanted) ? wanted : 'counts';
    current = { key, tab: TABS.get(key), place: h('div') };
    put(content, current.place, current.tab.below?.(route));
    drawTabs();
    if (key === 'parameters') editor(current.place, name);
    else updateTab();
  }

  async function update() {
    const [overview, history] = await Promise.all([get('overview'), get('history')]);
    const station = overview.stations.find((each) => each.group.name === name);
    if (!station)
      throw new Failure({ problem: `There is no group ${name}.`, remedy: 'It may have been deleted.' });
    group = station.group;
    if (!isBusy) {
      const title = h('h1', {}, h('span.muted', {}, kindOf(station)), ` ${name} `, badge(group));
      refresh(head, title, isOperator() && (group.pid ? control('stop', 'Stop') : control('start', 'Start')));
    }
    refresh(
      state,
      h('div.stack', { role: 'status' }, troubles(station, overview, outcome)),
      progress(station),
      allFigures(station, overview),
      charts(history.groups.filter((series) => series.group === name)),
    );
    drawTabs();
    await updateTab();
  }

  showTab(firstTab);
  return { update, showTab };
}
