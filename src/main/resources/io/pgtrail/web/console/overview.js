// The first page: what is wrong, and every pipeline from its source to its target.

import { get, isOperator } from './api.js';
import { charts } from './charts.js';
import { diagram, isMeasured, replicatOf, ways } from './diagram.js';
import { h, put, refresh } from './dom.js';
import { bytes, pipelineLink } from './format.js';
import { outcomePlace } from './forms.js';
import { progress, retained } from './station.js';
import { explained, setUpTroubles, troubles } from './troubles.js';
import { card, empty, notice, table } from './widgets.js';

const LOW_DISK = 0.1;

const isLow = (disk) => disk.freeBytes < disk.sizeBytes * LOW_DISK;

const tone = (isAlarming, text) => h(isAlarming ? 'b.alarm' : 'span', {}, text);

function slots(stations) {
  const rows = stations
    .filter(({ group }) => group.kind === 'EXTRACT' && !group.trail)
    .map(({ group, slot }) => [group.name, slot?.name ?? 'unknown', tone(slot?.warning, retained(slot))]);
  return rows.length === 0
    ? h('p.muted', {}, 'No Extract here has a slot.')
    : table(['Extract', 'Slot', '#Retained'], rows);
}

function disks(trails) {
  const rows = trails.map((disk) =>
    isMeasured(disk)
      ? [disk.trail, bytes(disk.bytes), tone(isLow(disk), bytes(disk.freeBytes))]
      : [disk.trail, 'unknown', 'unknown'],
  );
  return rows.length === 0
    ? h('p.muted', {}, 'There is no trail yet.')
    : table(['Trail', '#Size', '#Free on its disk'], rows);
}

function pipeline(way, overview) {
  const replicat = replicatOf(way);
  const title = h('h2', {}, way.map(({ group }) => group.name).join(' → '));
  const open =
    replicat && h('a.button', { href: pipelineLink(replicat) }, isOperator() ? 'Manage' : 'Details');
  return h('section.card', {}, h('div.split.title', {}, title, open), diagram(way, overview));
}

function allTroubles(overview, outcome) {
  const lowDisk = (disk) =>
    notice(
      'warn',
      `The disk of ${disk.trail} is nearly full`,
      'Make room, for instance by PURGEOLDEXTRACTS under Settings.',
    );
  return h(
    'div.stack',
    { role: 'status' },
    overview.managerWarnings.map((warning) => explained('warn', 'Manager', warning)),
    setUpTroubles(overview),
    overview.stations.map((station) => troubles(station, overview, outcome)),
    overview.trails.filter(isLow).map(lowDisk),
  );
}

export function overviewPage(page) {
  const [outcome, content] = [outcomePlace(), h('div.stack')];
  put(page, outcome, content);

  async function update() {
    const [overview, history] = await Promise.all([get('overview'), get('history')]);
    const { stations, trails } = overview;
    const add = isOperator() && h('a.button.primary', { href: '#/new' }, 'New pipeline');
    if (stations.length === 0) {
      const hint = isOperator()
        ? 'Connect two databases, choose the tables, and pgtrail copies them and keeps them equal.'
        : 'An operator can set up a pipeline.';
      refresh(content, allTroubles(overview, outcome), empty('Nothing is replicated yet', hint, add));
      return;
    }
    refresh(
      content,
      h('div.split.heading', {}, h('h1', {}, 'Pipelines'), add),
      allTroubles(overview, outcome),
      h('div.stack', {}, stations.map(progress)),
      h(
        'div.stack',
        {},
        ways(stations).map((way) => pipeline(way, overview)),
      ),
      charts(history.groups),
      h('div.pair', {}, card('WAL kept on the source', slots(stations)), card('Trail disk', disks(trails))),
    );
  }

  return { update };
}
