// Fields, forms and questions.

import { h, put } from './dom.js';
import { failed } from './widgets.js';

export function field(label, attributes, hint) {
  const input = h('input', { autocapitalize: 'off', spellcheck: 'false', ...attributes });
  return h('label.field', {}, h('span', {}, label), input, hint && h('small.muted', {}, hint));
}

export const tick = (attributes, ...label) =>
  h('label.tick', {}, h('input', { type: 'checkbox', ...attributes }), h('span', {}, label));

export const button = (label, onclick, style = '') => h(`button${style}`, { type: 'button', onclick }, label);

/** Returns a place for the failure of an action. */
export const outcomePlace = () => h('div.outcome', { role: 'alert', tabindex: -1 });

/** Shows something that must not be missed, wherever the page has been scrolled to. */
export function bringForward(place, content) {
  put(place, content).focus({ preventScroll: true });
  place.scrollIntoView({ block: 'nearest' });
}

/** Runs an action with its button disabled, and shows its failure in the given place. */
export async function attempt(control, outcome, action) {
  control.disabled = true;
  control.setAttribute('aria-busy', 'true');
  put(outcome);
  try {
    await action();
  } catch (failure) {
    bringForward(outcome, failed(failure));
  } finally {
    control.disabled = false;
    control.removeAttribute('aria-busy');
  }
}

/** Returns a form whose first button runs the action with its values. */
export function form(label, action, content, ...otherButtons) {
  const outcome = outcomePlace();
  const submit = h('button.primary', { type: 'submit' }, label);
  const element = h('form', {}, content, outcome, h('div.actions', {}, submit, otherButtons));
  element.addEventListener('submit', (event) => {
    event.preventDefault();
    attempt(submit, outcome, () => action(new FormData(element)));
  });
  return element;
}

/** Asks before something that cannot be taken back, and resolves to whether the user agrees. */
export function ask(question, consequences, agreement) {
  const cancel = button('Cancel', () => dialog.close());
  const agree = button(agreement, () => dialog.close('agreed'), '.danger');
  const dialog = h(
    'dialog.card',
    { 'aria-label': question },
    h(
      'div.stack',
      {},
      h('h2', {}, question),
      h('div.stack', {}, consequences),
      h('div.actions', {}, cancel, agree),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener('close', () => {
      dialog.remove();
      resolve(dialog.returnValue === 'agreed');
    });
  });
}
