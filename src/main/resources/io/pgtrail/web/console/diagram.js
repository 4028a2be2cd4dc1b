// Draws a pipeline from its source to its target.

import { h } from './dom.js';
import { bytes, groupLink } from './format.js';
import { badge, figures, kindOf } from './station.js';

const plain = (path) => path?.replace(/^\.\//, '');

/** Returns each way that changes take, from a group that no other here feeds to one that feeds none. */
export function ways(stations) {
  const feeds = (writer, reader) => writer.writes.map(plain).includes(plain(reader.group.trail));
  const onward = (way) => {
    const readers = stations.filter((next) => feeds(way.at(-1), next) && !way.includes(next));
    return readers.length ? readers.flatMap((next) => onward([...way, next])) : [way];
  };
  const isFirst = (station) => !stations.some((other) => other !== station && feeds(other, station));
  return stations.filter(isFirst).flatMap((first) => onward([first]));
}

/** Returns the name of the Replicat at the end of a way, if there is one. */
export const replicatOf = (way) =>
  way?.at(-1).group.kind === 'REPLICAT' ? way.at(-1).group.name : undefined;

/** The disk of a trail whose directory is missing has the size 0. */
export const isMeasured = (disk) => disk?.sizeBytes > 0;

const place = (kind, name, detail) =>
  h('li.place', {}, h('span.kind', {}, kind), h('b', {}, name), detail && h('span.muted', {}, detail));

function database(kind, text) {
  const [, host, name] = text?.match(/@([^/]*)\/(.*)/s) ?? [];
  return place(kind, name ?? text ?? 'unknown', host);
}

function trail(path, overview) {
  const disk = overview.trails.find((each) => each.trail === plain(path));
  return place('Trail', path, isMeasured(disk) && bytes(disk.bytes));
}

function group(station, overview) {
  const content = [
    h('div.split', {}, h('span.kind', {}, kindOf(station)), badge(station.group)),
    h('b.name', {}, station.group.name),
    h('div.split', {}, figures(station, overview)),
  ];
  return h('li.station', {}, h('a', { href: groupLink(station.group.name) }, content));
}

export function diagram(way, overview) {
  const last = way.at(-1);
  const input = (station) =>
    station.group.trail ? trail(station.group.trail, overview) : database('Source', station.database);
  const end = replicatOf(way)
    ? database('Target', last.database)
    : last.writes.slice(0, 1).map((path) => trail(path, overview));
  return h(
    'ol.pipeline',
    {},
    way.map((station) => [input(station), group(station, overview)]),
    end,
  );
}
