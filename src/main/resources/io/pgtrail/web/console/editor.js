// A parameter file, with CHECK's findings at their lines.

import { call, get, isOperator } from './api.js';
import { h, put } from './dom.js';
import { ask, bringForward, button, form } from './forms.js';
import { watchWork } from './unsaved.js';
import { failed, file, notice } from './widgets.js';

const PAUSE_MILLIS = 500;
const TONES = { ERROR: 'bad', WARNING: 'warn', INFO: 'idle' };
const LOCKS_OUT = 'PGT-01015';

const hasError = (marks) => marks.some(({ severity }) => severity === 'ERROR');

function verdictOn({ saved, marks }, name) {
  if (!saved) return notice('bad', 'Not saved', 'Correct these first.');
  if (hasError(marks))
    return notice(
      'bad',
      'Saved, but it has errors',
      'The group cannot work with this file until they are mended.',
    );
  return notice(
    'good',
    'Saved',
    name === 'MGR' ? 'Manager takes it up by itself.' : 'A group reads its parameters when it starts.',
  );
}

function editable(name, route, opened) {
  const gutter = h('div.gutter', { 'aria-hidden': 'true' });
  const text = h('textarea', {
    'aria-label': `Parameters of ${name}`,
    wrap: 'off',
    spellcheck: 'false',
    autocapitalize: 'off',
  });
  const findings = h('div.stack.outcome', { role: 'status', tabindex: -1 });
  let stored = opened;
  let marks = [];
  let timer;
  let saves = 0;

  function number() {
    const lines = text.value.split('\n');
    text.rows = Math.max(10, lines.length + 1);
    const numbers = lines.map((_, index) => {
      const here = marks.filter(({ line }) => line === index + 1);
      const mark = here.find(({ severity }) => severity === 'ERROR') ?? here[0];
      return h(mark ? `div.${TONES[mark.severity]}` : 'div', { title: mark?.text }, index + 1);
    });
    put(gutter, numbers);
  }

  function select(line) {
    const lines = text.value.split('\n');
    const start = lines.slice(0, line - 1).reduce((length, each) => length + each.length + 1, 0);
    text.focus();
    text.setSelectionRange(start, start + (lines[line - 1] ?? '').length);
  }

  /** Marks the lines, and returns the findings as notices. */
  function mark(found) {
    marks = found;
    number();
    const link = (line) => line && [button(`Line ${line}`, () => select(line), '.link'), ' '];
    return marks.map((each) => h(`div.notice.${TONES[each.severity]}`, {}, link(each.line), each.text));
  }

  /** An answer is dropped if the text has changed or been saved meanwhile. */
  async function check() {
    const [checked, savesBefore] = [text.value, saves];
    const isCurrent = () => checked === text.value && saves === savesBefore;
    try {
      const answer = await call('POST', `${route}/check`, { text: checked });
      if (isCurrent()) put(findings, mark(answer.marks));
    } catch (failure) {
      if (isCurrent()) put(findings, failed(failure));
    }
  }

  async function save() {
    clearTimeout(timer);
    saves++;
    const typed = text.value;
    const warning = (await call('POST', `${route}/check`, { text: typed })).marks.find(
      ({ code }) => code === LOCKS_OUT,
    );
    if (warning && !(await ask('This can lock you out', warning.text, 'Save all the same'))) return;
    const answer = await call('PUT', route, { text: typed, version: stored.version });
    if (answer.saved) stored = { text: typed, version: answer.version };
    bringForward(findings, [verdictOn(answer, name), mark(answer.marks)]);
  }

  text.addEventListener('input', () => {
    number();
    clearTimeout(timer);
    timer = setTimeout(check, PAUSE_MILLIS);
  });
  text.value = opened.text;
  stored = { ...opened, text: text.value };
  watchWork(text, () => text.value !== stored.text);
  number();
  if (opened.text) check();
  return form('Save and check', save, [h('div.editor', {}, gutter, text), findings]);
}

export async function editor(place, name) {
  const route = `parameters/${name}`;
  try {
    const opened = await get(route);
    put(
      place,
      isOperator() ? editable(name, route, opened) : file(opened.text || 'There is no such file yet.'),
    );
  } catch (failure) {
    put(place, failed(failure));
  }
}
