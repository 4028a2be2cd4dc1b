// The wizard's step that chooses what is copied, and under which schemas.

import { Failure } from './api.js';
import { h } from './dom.js';
import { quotedName } from './format.js';
import { field, tick } from './forms.js';
import { tablePicker } from './table-picker.js';

const schemasOf = (tables) => [...new Set(tables.map(({ schema }) => schema))];

export function tableFields(plan) {
  const rename = (schema, index) =>
    field(`Target schema for ${schema}`, { name: `schema-${index}`, placeholder: schema, maxlength: 63 });
  const some = h(
    'div.stack',
    {},
    tablePicker(plan, true),
    h('p.muted', {}, 'With all of them chosen, tables that are created later follow too.'),
    h('div.schemas', {}, schemasOf(plan.tables).map(rename)),
  );
  const roles = tick({ name: 'roles' }, 'Create the roles that the target lacks');
  roles.hidden = true;

  function switchScope({ target }) {
    some.hidden = target.checked;
    roles.hidden = !target.checked;
  }

  const whole = tick(
    { name: 'whole', onchange: switchScope },
    h('b', {}, 'The whole database'),
    ', with its views, triggers, owners, grants, settings and large objects',
  );
  return [h('div', {}, whole, roles), some];
}

/** Returns the parts of the request that these fields decide. */
export function chosenTables(values, plan) {
  const wholeDatabase = values.has('whole');
  const ticked = new Set(values.getAll('table'));
  const isChosen = (table) => wholeDatabase || ticked.has(quotedName(table));
  const chosen = plan.tables.filter(isChosen);
  if (chosen.length === 0)
    throw new Failure({ problem: 'No table is chosen.', remedy: 'Choose at least one.' });
  const used = schemasOf(chosen);
  const renamed = schemasOf(plan.tables)
    .map((schema, index) => [schema, values.get(`schema-${index}`).trim()])
    .filter(([schema, name]) => !wholeDatabase && used.includes(schema) && name && name !== schema);
  return {
    tables: chosen.length === plan.tables.length ? null : [...ticked],
    schemas: Object.fromEntries(renamed),
    wholeDatabase,
    createsRoles: wholeDatabase && values.has('roles'),
    addsIdentity: plan.keyless.some(isChosen),
  };
}
