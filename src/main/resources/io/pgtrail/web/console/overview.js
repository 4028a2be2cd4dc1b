// The first page: every pipeline from its source to its target.

import { get, isOperator } from './api.js';
import { charts } from './charts.js';
import { badge, figures, kindOf, progress, troubles } from './station.js';
import { bytes, card, empty, h, notice, refresh, table } from './ui.js';

const LOW_DISK = 0.1;

const linkTo = ({ group }) => '#/groups/' + encodeURIComponent(group.name);

const plain = (text) => text?.replace(/^\.\//, '');

/** Each way that changes take, from a group that no other here feeds to one that feeds none. */
function routes(stations) {
  const feeds = (writer, reader) => writer.writes.map(plain).includes(plain(reader.group.trail));
  const onward = (route) => {
    const readers = stations.filter((next) => feeds(route.at(-1), next) && !route.includes(next));
    return readers.length ? readers.flatMap((next) => onward([...route, next])) : [route];
  };
  return stations.filter((first) => !stations.some((other) => other !== first && feeds(other, first))).flatMap((first) => onward([first]));
}

function place(kind, name, detail) {
  return h('li.place', {}, h('span.kind', {}, kind), h('b', {}, name), detail && h('span.muted', {}, detail));
}

function database(kind, text) {
  const [, host, name] = text?.match(/@([^/]*)\/(.*)/s) ?? [];
  return place(kind, name ?? text ?? '…', host);
}

function pipeline(route, overview) {
  const trail = (path) => {
    const disk = overview.trails.find((each) => each.trail === plain(path));
    return place('Trail', path, disk && bytes(disk.bytes));
  };
  const last = route.at(-1);
  return h('ol.card.pipeline', {},
    route.map((station) => [
      station.group.trail ? trail(station.group.trail) : database('Source', station.database),
      h('li.station', {}, h('a', { href: linkTo(station) },
        h('div.split', {}, h('span.kind', {}, kindOf(station)), badge(station.group)),
        h('b.name', {}, station.group.name),
        h('div.split', {}, figures(station, overview)))),
    ]),
    last.group.kind === 'REPLICAT' ? database('Target', last.database) : last.writes.slice(0, 1).map(trail));
}

function storage({ stations, trails }) {
  const slots = stations.filter(({ slot }) => slot);
  const tone = (isLow, text) => h(isLow ? 'b.alarm' : 'span', {}, text);
  return h('div.pair', {},
    card('WAL kept on the source', slots.length === 0 ? h('p.muted', {}, 'No Extract here has a slot.')
      : table(['Extract', 'Slot', '#Retained'], slots.map(({ group, slot }) => [group.name, slot.name, tone(slot.warning, slot.problem ? 'unknown' : bytes(slot.retainedBytes))]))),
    card('Trail disk', trails.length === 0 ? h('p.muted', {}, 'There is no trail yet.')
      : table(['Trail', '#Size', '#Free on its disk'], trails.map((disk) => [disk.trail, bytes(disk.bytes), tone(isLow(disk), bytes(disk.freeBytes))]))));
}

const isLow = (disk) => disk.freeBytes < disk.sizeBytes * LOW_DISK;

export function overviewPage(page) {
  return async () => {
    const [overview, history] = await Promise.all([get('overview'), get('history')]);
    const { stations, trails, setups } = overview;
    const add = isOperator() && h('a.button.primary', { href: '#/new' }, 'New pipeline');
    if (stations.length === 0) {
      refresh(page, empty('Nothing is replicated yet', isOperator() ? 'Connect two databases, choose the tables, and pgtrail copies them and keeps them equal.' : 'An operator can set up a pipeline.', add));
      return;
    }
    refresh(page,
      h('div.split.heading', {}, h('h1', {}, 'Pipelines'), add),
      h('div.stack', { role: 'status' },
        setups.filter(({ failure }) => failure).map(({ name, failure }) =>
          notice('bad', 'Setting up ' + name + ' has stopped', failure.problem + '\n' + failure.remedy, h('p', {}, 'New pipeline, with the same name and addresses, resumes it.'))),
        stations.map((station) => troubles(station, h('a.button', { href: linkTo(station) }, 'Open ' + station.group.name))),
        trails.filter(isLow).map((disk) => notice('warn', 'The disk of ' + disk.trail + ' is nearly full', 'Make room, for instance by PURGEOLDEXTRACTS in Manager’s parameters.'))),
      h('div.stack', {}, stations.map(progress)),
      h('div.stack', {}, routes(stations).map((route) => pipeline(route, overview))),
      charts(history.groups),
      storage(overview));
  };
}
