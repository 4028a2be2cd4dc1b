// A list of tables to tick, with a search.

import { h } from './dom.js';
import { quotedName, tableName } from './format.js';
import { button, tick } from './forms.js';

/** Each ticked table is a value of the form's field "table". */
export function tablePicker({ tables, keyless }, checked) {
  const withoutKey = new Set(keyless.map(quotedName));
  const ticks = tables.map((table) => {
    const value = quotedName(table);
    return tick(
      { name: 'table', value, checked },
      tableName(table),
      withoutKey.has(value) && [' ', h('span.badge.warn', {}, 'No key')],
    );
  });

  function setShown(wanted) {
    for (const each of ticks.filter(({ hidden }) => !hidden)) each.firstChild.checked = wanted;
  }

  function filter({ target }) {
    for (const each of ticks)
      each.hidden = !each.textContent.toLowerCase().includes(target.value.toLowerCase());
  }

  const search = h('input', {
    type: 'search',
    placeholder: 'Find a table',
    'aria-label': 'Find a table',
    oninput: filter,
  });
  const all = h(
    'div.actions',
    {},
    button('All', () => setShown(true)),
    button('None', () => setShown(false)),
  );
  return h('div.stack', {}, h('div.split', {}, search, all), h('div.ticks', {}, ticks));
}
