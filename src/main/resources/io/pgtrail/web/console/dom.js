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
    else if (hasSameShell(present, node)) merge(present, node);
    else present.replaceWith(node);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

/** A button that differs is replaced whole, since its listener may differ too. */
const hasSameShell = (present, node) =>
  node.nodeType === Node.ELEMENT_NODE &&
  node.nodeName !== 'BUTTON' &&
  present.cloneNode().isEqualNode(node.cloneNode());
