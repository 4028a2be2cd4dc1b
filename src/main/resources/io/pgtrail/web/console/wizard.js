// From two connections to a running pipeline. Nothing is changed before the last step.

import { call, Failure, isOperator } from './api.js';
import { h, put } from './dom.js';
import { pipelineLink } from './format.js';
import { button, field, form } from './forms.js';
import { watchWork } from './unsaved.js';
import { empty, notice } from './widgets.js';
import { address, connection } from './wizard-connection.js';
import { review } from './wizard-review.js';
import { chosenTables, tableFields } from './wizard-tables.js';

const STEPS = ['Connections', 'Tables', 'Review'];

export function wizardPage(page) {
  if (!isOperator()) {
    put(page, empty('Only an operator can set up a pipeline', 'You are logged in as a viewer.'));
    return;
  }
  const shown = [];
  let connections;
  let allTables;
  let isTyped = false;

  function show(step, content = shown[step]) {
    shown[step] = content;
    const steps = STEPS.map((label, index) => h('li', { 'aria-current': index === step && 'step' }, label));
    put(
      page,
      h('div.heading', {}, h('h1', {}, 'New pipeline')),
      h('ol.steps', {}, steps),
      h('section.card', {}, content),
    );
    content.querySelector('input, button').focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  const back = (step) => button('Back', () => show(step));

  /** The choice of tables is kept for as long as the source has the same ones. */
  async function checkConnections(values) {
    connections = {
      name: values.get('name'),
      source: address(values, 'source'),
      target: address(values, 'target'),
    };
    const plan = await call('POST', 'pipelines/check', connections);
    if (plan.tables.length === 0)
      throw new Failure(plan.findings.find(({ severity }) => severity === 'ERROR'));
    const isSame =
      JSON.stringify([plan.tables, plan.keyless]) === JSON.stringify([allTables?.tables, allTables?.keyless]);
    const step = isSame ? shown[1] : form('Continue', checkTables, [h('div'), tableFields(plan)], back(0));
    allTables = plan;
    put(step.firstChild, notice('good', 'Both servers answer', `${plan.source} → ${plan.target}`));
    show(1, step);
  }

  async function checkTables(values) {
    const wish = { ...connections, ...chosenTables(values, allTables) };
    show(2, review(wish, await call('POST', 'pipelines/check', wish), back(1), leave));
  }

  function leave({ replicat }) {
    isTyped = false;
    location.hash = pipelineLink(replicat);
  }

  for (const kind of ['input', 'paste']) {
    page.addEventListener(kind, () => {
      isTyped = true;
    });
  }
  watchWork(page, () => isTyped);
  const name = {
    name: 'name',
    required: true,
    value: 'copy',
    pattern: '[A-Za-z][A-Za-z0-9_]*',
    maxlength: 30,
  };
  const source = connection('source', 'Source', 'It needs wal_level = logical, and a role with REPLICATION.');
  const target = connection('target', 'Target', 'Missing tables are created there.');
  show(
    0,
    form('Check both', checkConnections, [
      field('Name', name, 'Its groups and files are named after it.'),
      h('div.pair', {}, source, target),
    ]),
  );
}
