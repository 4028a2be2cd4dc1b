// A parameter file, with CHECK's findings at their lines.

import { call, get, isOperator } from './api.js';
import { failed, form, h, notice, put } from './ui.js';

const PAUSE_MILLIS = 500;
const TONES = { ERROR: 'bad', WARNING: 'warn', INFO: 'idle' };

export async function editor(place, name) {
  const route = 'parameters/' + encodeURIComponent(name);
  const gutter = h('div.gutter', { 'aria-hidden': 'true' });
  const text = h('textarea', { 'aria-label': 'Parameters of ' + name, wrap: 'off', spellcheck: 'false', autocapitalize: 'off', readonly: !isOperator() });
  const findings = h('div.stack', { role: 'status' });
  let marks = [];
  let timer;

  function number() {
    const lines = text.value.split('\n');
    text.rows = Math.max(10, lines.length + 1);
    put(gutter, lines.map((line, index) => {
      const mark = marks.find((each) => each.line === index + 1);
      return h(mark ? 'div.' + TONES[mark.severity] : 'div', { title: mark?.text }, index + 1);
    }));
  }

  function select(line) {
    const lines = text.value.split('\n');
    const start = lines.slice(0, line - 1).reduce((length, each) => length + each.length + 1, 0);
    text.focus();
    text.setSelectionRange(start, start + (lines[line - 1] ?? '').length);
  }

  function show(found, verdict) {
    marks = found;
    number();
    put(findings, verdict, marks.map((mark) => h('div.notice.' + TONES[mark.severity], {},
      mark.line && [h('button.link', { type: 'button', onclick: () => select(mark.line) }, 'Line ' + mark.line), ' '], mark.text)));
  }

  async function check() {
    const checked = text.value;
    const answer = await call('POST', route + '/check', { text: checked }).catch((failure) => void put(findings, failed(failure)));
    if (answer && checked === text.value && timer) show(answer.marks);
  }

  async function save() {
    timer = clearTimeout(timer);
    const answer = await call('PUT', route, { text: text.value });
    show(answer.marks, answer.saved ? notice('good', 'Saved', 'A process reads its parameters when it starts.') : notice('bad', 'Not saved', 'Correct these first.'));
  }

  text.addEventListener('input', () => {
    number();
    clearTimeout(timer);
    timer = setTimeout(check, PAUSE_MILLIS);
  });
  try {
    text.value = (await get(route)).text;
    number();
    const content = [h('div.editor', {}, gutter, text), findings];
    put(place, isOperator() ? form('Save and check', save, content) : content);
  } catch (failure) {
    put(place, failed(failure));
  }
}

export function settingsPage(page) {
  put(page, h('div.heading', {}, h('h1', {}, 'Settings')), [['MGR', 'Manager'], ['GLOBALS', 'GLOBALS']].map(([name, title]) => {
    const place = h('div');
    editor(place, name);
    return h('section.card', {}, h('h2', {}, title), place);
  }));
}
