// A line for each group, over the last hour or as much of it as Manager has seen.

import { h, svg } from './dom.js';
import { count, duration } from './format.js';
import { card } from './widgets.js';

const WIDTH = 600;
const HEIGHT = 120;
const COLOURS = 6;

/** The next 1, 2 or 5 times a power of ten. */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 5, 10].map((step) => step * power).find((top) => top >= value);
}

function chart(title, all, measure, word) {
  const series = all.filter((each) => each.points.length > 1);
  if (series.length === 0)
    return card(title, h('p.muted.placeholder', {}, 'The first readings come in a few seconds.'));
  const end = Math.max(...series.map((each) => each.points.at(-1).time));
  const seen = end - Math.min(...series.map((each) => each.points[0].time));
  const span = Math.max(60, Math.ceil(seen / 60) * 60);
  const peak = Math.max(...series.map((each) => Math.max(...each.points.map((point) => point[measure]))));
  const top = roundUp(Math.max(2, peak));
  const x = (point) => (WIDTH * (1 - (end - point.time) / span)).toFixed(1);
  const y = (point) => (HEIGHT * (1 - point[measure] / top)).toFixed(1);
  const colour = (index) => `series-${index % COLOURS}`;
  const line = ({ points }, index) =>
    svg('polyline', {
      class: colour(index),
      points: points.map((point) => `${x(point)},${y(point)}`).join(' '),
    });
  const grid = [0, HEIGHT / 2, HEIGHT].map((level) =>
    svg('line', { x1: 0, x2: WIDTH, y1: level, y2: level }),
  );
  const frame = {
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
    preserveAspectRatio: 'none',
    role: 'img',
    'aria-label': `${title}: at most ${word(peak)}`,
  };
  return card(
    title,
    h(
      'div.chart',
      {},
      h('div.scale', {}, h('span', {}, word(top)), h('span', {}, '0')),
      svg('svg', frame, grid, series.map(line)),
      h('div.span', {}, h('span', {}, `${duration(span)} ago`), h('span', {}, 'now')),
    ),
    h(
      'div.legend',
      {},
      series.map((each, index) => h(`span.${colour(index)}`, {}, each.group)),
    ),
  );
}

export const charts = (series) =>
  h(
    'div.pair',
    {},
    chart('Changes a second', series, 'perSecond', count),
    chart('Lag', series, 'lagSeconds', duration),
  );
