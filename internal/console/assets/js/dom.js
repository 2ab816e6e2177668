// Builds and updates elements. A string always becomes a text node, never markup.

const handlers = ['onclick', 'onsubmit', 'oninput'];

/**
 * Makes an element: h('a.button.quiet', { href }, 'Text'). The attributes are optional, and
 * attributes and children that are false, null or undefined are left out.
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (handlers.includes(name)) element[name] = value;
    else if (present(value)) element.setAttribute(name, value === true ? '' : value);
  }
  element.append(...nodes(children));
  return element;
}

/**
 * Makes an element's children look like the given ones, changing only what differs, so that focus
 * and selected text survive a view that is redrawn every second.
 */
export function patch(parent, ...children) {
  const wanted = nodes(children);
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
  wanted.forEach((next, i) => {
    const node = parent.childNodes[i];
    if (!node) parent.append(next);
    else if (node.nodeName !== next.nodeName) node.replaceWith(next);
    else if (node instanceof Element) patchElement(node, next);
    else if (node.data !== next.data) node.data = next.data;
  });
}

function patchElement(element, next) {
  for (const name of element.getAttributeNames()) {
    if (!next.hasAttribute(name)) element.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
  for (const name of handlers) element[name] = next[name];
  patch(element, ...next.childNodes);
}

function nodes(children) {
  return children.flat(Infinity).filter(present).map((child) => (child instanceof Node ? child : new Text(child)));
}

function present(value) {
  return value !== false && value !== null && value !== undefined;
}
