// The wizard's last step: what Create will do, and then what it waits for.

import { call, get } from './api.js';
import { h, put } from './dom.js';
import { tableName } from './format.js';
import { form, tick } from './forms.js';
import { file, list, log, notice } from './widgets.js';

const POLL_MILLIS = 1000;

const names = (tables) => tables.map(tableName).join(', ');

const findings = (plan) =>
  plan.findings.map(({ severity, problem, remedy }) =>
    notice(severity === 'ERROR' ? 'bad' : 'warn', problem, remedy),
  );

/** Shows what the set-up prints until the request has its answer, such as whose transaction holds up the slot. */
async function create(wish, waiting) {
  let isWaiting = true;
  const poll = setInterval(async () => {
    const pipeline = await get(`pipelines/${wish.name}_r`).catch(() => null);
    const job = pipeline?.jobs.find(({ status }) => status === 'RUNNING');
    if (isWaiting && job) put(waiting, log(job.output));
  }, POLL_MILLIS);
  try {
    return await call('POST', 'pipelines', wish);
  } finally {
    isWaiting = false;
    clearInterval(poll);
    put(waiting);
  }
}

/** The request that is sent is the one that the plan was made for, with the consents that the plan calls for. */
export function review(wish, plan, back, onCreated) {
  if (plan.findings.some(({ severity }) => severity === 'ERROR')) {
    return h(
      'div.stack',
      {},
      findings(plan),
      h('p', {}, 'Nothing can be created until the errors are mended.'),
      h('div.actions', {}, back),
    );
  }
  const replaces = plan.occupied.length > 0;
  const waiting = h('div.stack', { role: 'status' });
  const content = [
    h('div', {}, h('h2', {}, 'Create takes these steps'), list(plan.steps, 'ol')),
    findings(plan),
    h(
      'div',
      {},
      h('h2', {}, 'It writes these files'),
      h(
        'div.stack',
        {},
        h('div.pair', {}, file(plan.extractFile), file(plan.replicatFile)),
        file(plan.managerFile),
      ),
    ),
    plan.keyless.length > 0 &&
      tick(
        { name: 'identity', required: true },
        `Give REPLICA IDENTITY FULL to tables without a key, later ones too: ${names(plan.keyless)}`,
      ),
    replaces &&
      tick(
        { name: 'replace', required: true },
        `Delete the rows that the target has in ${names(plan.occupied)}`,
      ),
    waiting,
  ];
  return form(
    'Create and start',
    async () => onCreated(await create({ ...wish, replaces }, waiting)),
    content,
    back,
  );
}
