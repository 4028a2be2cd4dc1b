// The jobs that Manager can do on a pipeline, and how one is begun.

import { call } from './api.js';
import { pipelineLink } from './format.js';
import { ask } from './forms.js';

/** A job with a question destroys or changes rows, and so asks first. */
export const JOBS = {
  SET_UP: {
    label: 'Finish the set-up',
    title: 'Set-up',
    about: 'Creates and loads the tables, and starts both groups.',
  },
  VERIFY: {
    label: 'Verify',
    about: 'Compares every row of the target with the source, while both are live.',
    task: 'VERIFY',
  },
  REPAIR: {
    label: 'Repair',
    about: 'Compares both sides, and changes the rows of the target that differ.',
    task: 'REPAIR',
    question: [
      'Repair the target?',
      'Rows that differ are overwritten, and rows that the source lacks are deleted.',
    ],
  },
  RELOAD: {
    label: 'Reload',
    about: 'Copies all tables anew.',
    task: 'LOAD',
    question: [
      'Reload all tables?',
      'The target’s tables are emptied, and are incomplete until the load has ended.',
    ],
  },
  ADD_TABLES: {
    label: 'Add tables',
    about: 'Creates and loads more of the source’s tables, while the others go on.',
  },
  CHECK_CUTOVER: {
    label: 'Check cutover',
    about: 'Lists what stands in the way of switching to the target. It changes nothing.',
  },
  RESTART: { label: 'Restart', about: 'Stops and starts each group, which puts saved parameters in force.' },
  REMOVE: {
    label: 'Remove',
    about: 'Ends the pipeline for good, and frees the WAL that the source keeps for it.',
  },
  CREATE_TABLES: {
    label: 'Create the missing tables',
    about: 'Creates and loads the tables that the target lacks.',
  },
  APPLY_TRANSACTION: {
    label: 'Apply the transaction',
    about: 'Lets the transaction through before which the Replicat has stopped.',
    question: [
      'Apply the transaction?',
      'The target then loses the rows that it could still give back to the source.',
    ],
  },
  RESET_SLOT: {
    label: 'Make a new slot and repair',
    about: 'Replaces a lost slot, and makes up the changes that were lost with it.',
    question: [
      'Make a new slot?',
      'The target is then repaired: rows that differ are overwritten, and those that the source lacks are deleted.',
    ],
  },
};

/** Begins a job unless the user declines, and goes to the page that shows it. Resolves to whether it has. */
export async function beginJob(replicat, action, options = {}, question = JOBS[action].question) {
  if (question && !(await ask(...question, JOBS[action].label))) return false;
  await call('POST', `pipelines/${encodeURIComponent(replicat)}/jobs`, { action, ...options });
  location.hash = pipelineLink(replicat);
  return true;
}
