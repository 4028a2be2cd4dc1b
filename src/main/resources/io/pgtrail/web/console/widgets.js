// The parts that several screens show.

import { h } from './dom.js';

export function notice(tone, heading, text, ...more) {
  return h(`div.notice.${tone}`, {}, h('strong', {}, heading), text && h('p', {}, text), more);
}

export const failed = (failure) => notice('bad', failure.message, failure.remedy);

export const empty = (heading, text, ...more) =>
  h('div.empty', {}, h('h2', {}, heading), h('p.muted', {}, text), more);

export const card = (heading, ...content) => h('section.card', {}, h('h2', {}, heading), content);

/** Shows the end of some lines. */
export const log = (lines) => h('div.log', { tabindex: 0 }, h('pre', {}, lines.join('\n')));

/** Shows a file from its beginning. */
export const file = (text) => h('div.log.file', { tabindex: 0 }, h('pre', {}, text));

export const list = (items, tag = 'ul') =>
  h(
    `${tag}.list`,
    {},
    items.map((item) => h('li', {}, item)),
  );

/** Columns are headings; one that begins with # holds numbers. On a phone each cell shows its heading. */
export function table(columns, rows) {
  const headings = columns.map((column) => column.replace('#', ''));
  const kind = (index) => (columns[index].startsWith('#') ? '.number' : '');
  const cell = (content, index) =>
    h(`td${kind(index)}`, { 'data-label': headings[index] }, h('div', {}, content));
  const head = h(
    'tr',
    {},
    headings.map((heading, index) => h(`th${kind(index)}`, {}, heading)),
  );
  const body = rows.map((row) => h('tr', {}, row.map(cell)));
  return h('div.scrolls', { tabindex: 0 }, h('table', {}, h('thead', {}, head), h('tbody', {}, body)));
}
