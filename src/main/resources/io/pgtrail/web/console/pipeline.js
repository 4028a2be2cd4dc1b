// One pipeline: how it stands, the jobs that can be done on it, and how each has last ended.

import { showAddTables } from './add-tables.js';
import { get, isOperator } from './api.js';
import { diagram } from './diagram.js';
import { h, put, refresh } from './dom.js';
import { groupLink, moment } from './format.js';
import { attempt, button, outcomePlace } from './forms.js';
import { beginJob, JOBS } from './jobs.js';
import { progress, progressBar } from './station.js';
import { explained, troubles } from './troubles.js';
import { list, log } from './widgets.js';

const USUAL_JOBS = ['VERIFY', 'REPAIR', 'RELOAD', 'ADD_TABLES', 'CHECK_CUTOVER', 'RESTART', 'REMOVE'];
const STATUSES = { RUNNING: ['warn', 'Running'], DONE: ['good', 'Done'], FAILED: ['bad', 'Failed'] };

/** Returns the last run of a job, which may also have been a command in a shell. */
function lastRun(action, pipeline, station) {
  const found = pipeline.jobs.find((each) => each.action === action);
  const job = found && {
    ...found,
    failure: found.failure && `${found.failure.problem}\n${found.failure.remedy}`.trim(),
  };
  const task = station?.group.tasks.find((each) => each.kind === JOBS[action].task);
  const isOfAJob = (each) =>
    new Date(each.began) <= new Date(task.began) &&
    (!each.ended || new Date(each.ended) >= new Date(task.began));
  const isNewer =
    task && !pipeline.jobs.some(isOfAJob) && (!job || new Date(task.began) > new Date(job.began));
  return isNewer && (action !== 'RELOAD' || task.command.includes('REPLACE')) ? { ...task, output: [] } : job;
}

function actionsOf(pipeline, station) {
  const isUnfinished = pipeline.name && !station?.group.lastStarted;
  const usual = station ? USUAL_JOBS : ['REMOVE'].filter(() => pipeline.removal);
  const offered = [...(isUnfinished ? ['SET_UP'] : []), ...usual];
  const others = pipeline.jobs.map(({ action }) => action).filter((action) => !offered.includes(action));
  return { offered, shown: [...offered, ...others] };
}

export function pipelinePage(page, replicat) {
  const [head, outcome, state, adding, rows] = [
    h('div.heading'),
    outcomePlace(),
    h('div.stack'),
    h('div.stack'),
    h('section.card.jobs'),
  ];
  const toggled = new Set();
  let latest;
  put(page, head, outcome, state, adding, rows);

  async function begin(action) {
    const { name, removal, groups } = latest.pipeline;
    if (action === 'ADD_TABLES' && !name) {
      location.hash = groupLink(groups[0], 'parameters');
    } else if (action === 'ADD_TABLES') {
      await showAddTables(adding, replicat);
    } else {
      const question =
        action === 'REMOVE'
          ? [
              'Remove this pipeline?',
              [
                h('p', {}, 'This removes:'),
                list(removal.removed),
                removal.left.map((text) => h('p.muted', {}, text)),
              ],
            ]
          : JOBS[action].question;
      await beginJob(replicat, action, {}, question);
      await update();
    }
  }

  /** The output of the newest job shows unasked. */
  function output(action, run) {
    const isOpen = (latest.pipeline.jobs[0]?.action === action) !== toggled.has(action);
    const toggle = () => {
      if (!toggled.delete(action)) toggled.add(action);
      draw();
    };
    return {
      toggle: button(isOpen ? 'Hide output' : 'Show output', toggle, '.link'),
      lines: isOpen && log(run.output),
    };
  }

  function lastOutcome(action, run, station) {
    const [tone, word] = STATUSES[run.status];
    const printed = run.output.length > 0 && output(action, run);
    const when = h('span.muted', {}, moment(run.ended ?? run.began));
    return h(
      'div.stack.last',
      {},
      h('div.line', {}, h(`span.badge.${tone}`, {}, word), when, printed?.toggle),
      run.status === 'RUNNING' && progressBar(station?.task),
      run.failure && explained('bad', 'It has failed', run.failure),
      printed?.lines,
    );
  }

  function row(action, isOffered, station) {
    const { pipeline } = latest;
    const { label, title, about } = JOBS[action];
    const run = lastRun(action, pipeline, station);
    const control = button(
      label,
      () => attempt(control, outcome, () => begin(action)),
      action === 'REMOVE' ? '.danger' : '',
    );
    control.disabled = pipeline.jobs.some(({ status }) => status === 'RUNNING');
    const text =
      action === 'ADD_TABLES' && !pipeline.name
        ? 'This pipeline was set up by hand, so its tables are chosen in its parameter files.'
        : about;
    return h(
      'div.job',
      { 'data-job': action },
      h(
        'div.split',
        {},
        h('div', {}, h('h2', {}, title ?? label), h('p.muted', {}, text)),
        isOffered && isOperator() && control,
      ),
      run && lastOutcome(action, run, station),
    );
  }

  function draw() {
    const { pipeline, overview } = latest;
    const way = pipeline.groups.flatMap((name) =>
      overview.stations.filter(({ group }) => group.name === name),
    );
    const station = way.find(({ group }) => group.name === replicat);
    const isBusy = pipeline.jobs.some(({ status }) => status === 'RUNNING');
    const { offered, shown } = actionsOf(pipeline, station);
    refresh(head, h('h1', {}, h('span.muted', {}, 'Pipeline '), pipeline.name ?? replicat));
    refresh(
      state,
      h('div.stack', { role: 'status' }, !isBusy && way.map((each) => troubles(each, overview, outcome))),
      h('div.stack', {}, !isBusy && way.map(progress)),
      station
        ? h('section.card', {}, diagram(way, overview))
        : !pipeline.removal && h('p.muted', {}, 'This pipeline is gone.'),
    );
    refresh(
      rows,
      shown.map((action) => row(action, offered.includes(action), station)),
    );
  }

  async function update() {
    const [pipeline, overview] = await Promise.all([get(`pipelines/${replicat}`), get('overview')]);
    latest = { pipeline, overview };
    draw();
  }

  return { update };
}
