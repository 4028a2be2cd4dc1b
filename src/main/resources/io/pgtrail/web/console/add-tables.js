// The form that adds tables to a pipeline.

import { call, Failure } from './api.js';
import { h, put } from './dom.js';
import { button, form, tick } from './forms.js';
import { beginJob } from './jobs.js';
import { tablePicker } from './table-picker.js';
import { watchWork } from './unsaved.js';
import { card } from './widgets.js';

const REPLACING = ['Replace their rows?', 'Whatever rows these tables have on the target are deleted.'];

export async function showAddTables(place, replicat) {
  const candidates = await call('GET', `pipelines/${encodeURIComponent(replicat)}/tables`);
  if (candidates.tables.length === 0) {
    throw new Failure({
      problem: 'The pipeline has all tables of the source.',
      remedy: 'There is none to add.',
    });
  }

  async function add(values) {
    const options = {
      tables: values.getAll('table'),
      addsIdentity: values.has('identity'),
      replaces: values.has('replace'),
    };
    if (options.tables.length === 0)
      throw new Failure({ problem: 'No table is chosen.', remedy: 'Choose at least one.' });
    if (await beginJob(replicat, 'ADD_TABLES', options, options.replaces && REPLACING)) put(place);
  }

  const content = [
    tablePicker(candidates, false),
    h(
      'div',
      {},
      candidates.keyless.length > 0 &&
        tick({ name: 'identity' }, 'Give tables without a key REPLICA IDENTITY FULL on the source'),
      tick({ name: 'replace' }, 'Replace the rows that these tables have on the target'),
    ),
  ];
  const element = form(
    'Add and load',
    add,
    content,
    button('Cancel', () => put(place)),
  );
  watchWork(element, () => new FormData(element).has('table'));
  put(place, card('Add tables', element)).querySelector('input').focus();
}
