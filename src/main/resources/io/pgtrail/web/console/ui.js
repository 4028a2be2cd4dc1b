// Builds elements. Strings only ever become text nodes, so nothing that a server says can turn into markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? '' : value);
  }
  return put(element, children);
}

/** The tag may have classes, as in 'p.muted'. */
export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split('.');
  return fill(document.createElement(name), { class: classes.join(' ') || null, ...attributes }, children);
}

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** Changes only what differs, so that the focus, a selection and a scroll position survive a refresh. */
export function refresh(element, ...children) {
  merge(element, put(document.createElement('div'), children));
}

function merge(old, fresh) {
  const wanted = [...fresh.childNodes];
  wanted.forEach((node, index) => {
    const present = old.childNodes[index];
    if (!present) old.append(node);
    else if (present.isEqualNode(node)) return;
    else if (node.nodeType === Node.ELEMENT_NODE && node.nodeName !== 'BUTTON' && present.cloneNode().isEqualNode(node.cloneNode())) merge(present, node);
    else present.replaceWith(node);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

export const count = (number) => number.toLocaleString('en');

export function bytes(number) {
  const unit = Math.min(4, Math.floor(Math.log2(Math.max(1, number)) / 10));
  return (number / 1024 ** unit).toLocaleString('en', { maximumFractionDigits: unit > 1 ? 1 : 0 }) + ' ' + ['B', 'kB', 'MB', 'GB', 'TB'][unit];
}

export function duration(seconds) {
  if (seconds < 120) return seconds + ' s';
  return seconds < 7200 ? Math.round(seconds / 60) + ' min' : (seconds / 3600).toFixed(1) + ' h';
}

export const tableName = (table) => table.schema + '.' + table.name;

export function notice(tone, heading, text, ...more) {
  return h('div.notice.' + tone, {}, h('strong', {}, heading), text && h('p', {}, text), more);
}

export const failed = (failure) => notice('bad', failure.problem ?? String(failure), failure.remedy);

export const empty = (heading, text, ...more) => h('div.empty', {}, h('h2', {}, heading), h('p.muted', {}, text), more);

export const card = (heading, ...content) => h('section.card', {}, h('h2', {}, heading), content);

/** Columns are headings; one that begins with # holds numbers. */
export function table(columns, rows) {
  const cell = (tag, index, content) => h(tag + (columns[index].startsWith('#') ? '.number' : ''), {}, content);
  return h('div.scrolls', { tabindex: 0 }, h('table', {},
    h('thead', {}, h('tr', {}, columns.map((column, index) => cell('th', index, column.replace('#', ''))))),
    h('tbody', {}, rows.map((row) => h('tr', {}, row.map((content, index) => cell('td', index, content)))))));
}

export function field(label, attributes, hint) {
  return h('label.field', {}, h('span', {}, label), h('input', { autocapitalize: 'off', spellcheck: 'false', ...attributes }), hint && h('small.muted', {}, hint));
}

/** Runs an action with its button disabled, and shows its failure in the given element. */
export async function attempt(button, outcome, action) {
  button.disabled = true;
  button.setAttribute('aria-busy', 'true');
  put(outcome);
  try {
    await action();
  } catch (failure) {
    put(outcome, failed(failure));
  } finally {
    button.disabled = false;
    button.removeAttribute('aria-busy');
  }
}

/** A form whose first button runs the action with its values. */
export function form(label, action, content, ...otherButtons) {
  const outcome = h('div', { role: 'alert' });
  const button = h('button.primary', { type: 'submit' }, label);
  const element = h('form', {
    onsubmit(event) {
      event.preventDefault();
      attempt(button, outcome, () => action(new FormData(element)));
    },
  }, content, outcome, h('div.actions', {}, button, otherButtons));
  return element;
}
