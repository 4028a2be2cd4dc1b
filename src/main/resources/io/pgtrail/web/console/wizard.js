// From two connections to a running pipeline. Nothing is changed before the last step.

import { call } from './api.js';
import { count, field, form, h, notice, put, tableName } from './ui.js';

const STEPS = ['Connections', 'Tables', 'Review'];

const quoted = (table) => [table.schema, table.name].map((part) => '"' + part.replaceAll('"', '""') + '"').join('.');

function address(values, side) {
  const part = (name) => encodeURIComponent(values.get(side + '-' + name));
  const password = part('password') && ':' + part('password');
  return `postgresql://${part('user')}${password}@${values.get(side + '-host').trim()}/${part('database')}?sslmode=${part('tls')}`;
}

function connection(side, title, hint) {
  const name = (part) => side + '-' + part;
  return h('fieldset', {}, h('legend', {}, title), h('p.muted', {}, hint),
    field('Host and port', { name: name('host'), required: true, placeholder: 'db.example.com:5432' }),
    field('Database', { name: name('database'), required: true }),
    field('User', { name: name('user'), required: true, autocomplete: 'off' }),
    field('Password', { name: name('password'), type: 'password', autocomplete: 'new-password' }),
    h('label.field', {}, h('span', {}, 'TLS'), h('select', { name: name('tls') },
      [['prefer', 'If the server has it'], ['require', 'Required'], ['verify-full', 'Required, and verified']].map(([value, label]) => h('option', { value }, label)))));
}

const tick = (attributes, ...label) => h('label.tick', {}, h('input', { type: 'checkbox', ...attributes }), h('span', {}, label));

const findings = (plan) => h('div.stack', {}, plan.findings.map(({ severity, problem, remedy }) => notice(severity === 'ERROR' ? 'bad' : 'warn', problem, remedy)));

export function wizardPage(page) {
  const wish = {};
  const shown = [];

  function show(step, content = shown[step]) {
    shown[step] = content;
    put(page, h('div.heading', {}, h('h1', {}, 'New pipeline')),
      h('ol.steps', {}, STEPS.map((label, index) => h('li', { 'aria-current': index === step && 'step' }, label))),
      h('section.card', {}, content));
    content.querySelector('input, button').focus();
  }

  const back = (step) => h('button', { type: 'button', onclick: () => show(step) }, 'Back');

  async function chooseTables(values) {
    Object.assign(wish, { name: values.get('name'), source: address(values, 'source'), target: address(values, 'target'), tables: null });
    const plan = await call('POST', 'pipelines/check', wish);
    const keyless = new Set(plan.keyless.map(quoted));
    const ticks = plan.tables.map((table) => tick({ name: 'table', value: quoted(table), checked: true }, tableName(table), keyless.has(quoted(table)) && [' ', h('span.badge.warn', {}, 'No key')]));
    const setShown = (checked) => ticks.filter((each) => !each.hidden).forEach((each) => { each.firstChild.checked = checked; });
    const filter = ({ target }) => ticks.forEach((each) => { each.hidden = !each.textContent.toLowerCase().includes(target.value.toLowerCase()); });
    show(1, form('Continue', (chosen) => review(chosen.getAll('table'), ticks.length), [
      notice('good', 'Both servers answer', plan.source + ' → ' + plan.target), findings(plan),
      h('div.split', {}, h('input', { type: 'search', placeholder: 'Find a table', 'aria-label': 'Find a table', oninput: filter }),
        h('div.actions', {}, h('button', { type: 'button', onclick: () => setShown(true) }, 'All'), h('button', { type: 'button', onclick: () => setShown(false) }, 'None'))),
      h('div.ticks', {}, ticks), h('p.muted', {}, 'With all of them chosen, tables that are created later follow too.'),
    ], back(0)));
  }

  async function review(tables, all) {
    if (tables.length === 0) throw { problem: 'No table is chosen.', remedy: 'Choose at least one.' };
    wish.tables = tables.length === all ? null : tables;
    const plan = await call('POST', 'pipelines/check', wish);
    show(2, form('Create and start', start, [
      h('p', {}, `pgtrail creates a replication slot on the source, copies ${count(plan.tables.length)} ${plan.tables.length === 1 ? 'table' : 'tables'} to the target, and then applies every change.`),
      findings(plan),
      h('div.pair', {}, [plan.extractFile, plan.replicatFile].map((file) => h('div.log', { tabindex: 0 }, h('pre', {}, file)))),
      plan.keyless.length > 0 && tick({ name: 'identity', required: true }, 'Give the tables without a key REPLICA IDENTITY FULL on the source: ' + plan.keyless.map(tableName).join(', ')),
      tick({ name: 'replace' }, 'Replace the rows that these tables already have on the target'),
    ], back(1)));
  }

  async function start(values) {
    await call('POST', 'pipelines', { ...wish, addsIdentity: values.has('identity'), replaces: values.has('replace') });
    location.hash = '#/';
  }

  show(0, form('Check both', chooseTables, [
    field('Name', { name: 'name', required: true, value: 'copy', pattern: '[A-Za-z][A-Za-z0-9_]*' }, 'Its groups and files are named after it.'),
    h('div.pair', {}, connection('source', 'Source', 'It needs wal_level = logical, and a role with REPLICATION.'), connection('target', 'Target', 'Missing tables are created there.')),
  ]));
}
