// All that is known to be wrong with a group, each with its next step as a button.

import { call, isOperator } from './api.js';
import { replicatOf, ways } from './diagram.js';
import { h } from './dom.js';
import { counted, duration, groupLink, moment, pipelineLink } from './format.js';
import { attempt, button } from './forms.js';
import { beginJob, JOBS } from './jobs.js';
import { notice } from './widgets.js';

/** A group that was stopped a moment ago is no trouble yet. */
const BEHIND_SECONDS = 5;

/** Returns the buttons that a group's notices can have. Their failures go to the outcome. */
function controlsOf({ group }, overview, outcome) {
  const replicat = ways(overview.stations)
    .filter((way) => way.some((each) => each.group.name === group.name))
    .map(replicatOf)
    .find(Boolean);
  const act = (label, action) => {
    const control = button(label, () => attempt(control, outcome, action));
    // A refresh keeps a button that looks the same, so those of different groups must not.
    control.dataset.group = group.name;
    return isOperator() && control;
  };
  const link = (href, label) =>
    !location.hash.toUpperCase().startsWith(href.toUpperCase()) && h('a.button', { href }, label);
  const post = (verb) => call('POST', `groups/${encodeURIComponent(group.name)}/${verb}`);
  return {
    job: (action) => replicat && action && act(JOBS[action].label, () => beginJob(replicat, action)),
    start: (label) => act(label, () => post('start')),
    restart: () => act('Restart', () => post('stop').then(() => post('start'))),
    open: (tab, label = `Open ${group.name}`) => link(groupLink(group.name, tab), label),
    openPipeline: () => replicat && link(pipelineLink(replicat), 'Open the pipeline'),
  };
}

const actions = (...controls) => controls.some(Boolean) && h('div.actions', {}, controls);

/** The last line of a failure is its remedy. */
export function explained(tone, heading, text, ...more) {
  const lines = text.split('\n');
  const remedy = lines.length > 1 && h('p', {}, h('b', {}, 'What to do: '), lines.pop());
  return notice(tone, heading, lines.join('\n'), remedy, more);
}

function ofState({ group, task }, overview, controls) {
  if (group.state === 'ABENDED') {
    const remedy = overview.remedies.find((each) => each.group === group.name)?.action;
    const buttons = actions(controls.job(remedy), controls.start('Start again'), controls.open());
    return explained('bad', `${group.name} has abended`, group.failure, buttons);
  }
  const isRetired = group.tables?.retired > 0 && group.tables.live === 0;
  if (
    group.state === 'STOPPED' &&
    !task &&
    !isRetired &&
    (group.lagSeconds >= BEHIND_SECONDS || !group.lagKnown)
  ) {
    const heading = group.lagKnown
      ? `${group.name} is stopped, and ${duration(group.lagSeconds)} behind`
      : `${group.name} is stopped`;
    const cost = group.trail
      ? 'Its trail is kept until it goes on.'
      : 'The source keeps its WAL until it goes on, which can fill its disk.';
    return notice(
      'warn',
      heading,
      cost,
      actions(group.lastStarted ? controls.start('Start') : controls.openPipeline()),
    );
  }
  return group.waitingFor && notice('warn', `${group.name} is waiting`, group.waitingFor);
}

/** A task that has left tables undone has a warning of its own, and one that a later task has made good needs none. */
function ofTasks({ group }, controls) {
  const latest = group.tasks.toSorted((one, other) => new Date(other.began) - new Date(one.began))[0];
  const isWarnedOf = group.warnings.some((warning) => warning.includes(latest?.failure));
  if (latest?.status !== 'FAILED' || isWarnedOf) return null;
  return explained(
    'warn',
    `The last ${latest.kind} of ${group.name} has failed`,
    latest.failure,
    actions(controls.openPipeline()),
  );
}

export function troubles(station, overview, outcome) {
  const { group, slot, discardedAt } = station;
  const controls = controlsOf(station, overview, outcome);
  const unproven = group.tables?.unproven;
  return [
    ofState(station, overview, controls),
    slot?.problem && notice('warn', `The slot of ${group.name} cannot be read`, slot.problem),
    [...new Set([...group.warnings, slot?.warning])]
      .filter(Boolean)
      .map((warning) =>
        explained('warn', group.name, warning, actions(group.tables && controls.openPipeline())),
      ),
    ofTasks(station, controls),
    station.hasOldParameters &&
      notice(
        'warn',
        `The saved parameters of ${group.name} are not in force`,
        'A group reads its file when it starts.',
        actions(controls.restart()),
      ),
    discardedAt &&
      notice(
        'warn',
        `${group.name} has discarded changes`,
        `The last was at ${moment(discardedAt)}. This shows until its discard file is moved away.`,
        actions(isOperator() && controls.open('discards', 'See them')),
      ),
    unproven > 0 &&
      notice(
        'idle',
        `${group.name} has ${counted(unproven, 'table')} not proven equal`,
        'They get their changes, but nothing has shown that they equal the source.',
        actions(controls.job('VERIFY')),
      ),
  ];
}

export function setUpTroubles({ setups }) {
  return setups
    .filter(({ failure }) => failure)
    .map(({ name, failure, replicat }) =>
      notice(
        'bad',
        `The set-up of ${name} has stopped`,
        failure.problem,
        actions(h('a.button', { href: pipelineLink(replicat) }, 'Open the pipeline')),
      ),
    );
}
