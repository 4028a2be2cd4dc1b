// The parameter files that belong to no group.

import { h, put } from './dom.js';
import { editor } from './editor.js';
import { card } from './widgets.js';

function section(name, title) {
  const place = h('div');
  editor(place, name);
  return card(title, place);
}

export function settingsPage(page) {
  put(
    page,
    h('div.heading', {}, h('h1', {}, 'Settings')),
    section('MGR', 'Manager'),
    section('GLOBALS', 'GLOBALS'),
  );
}
