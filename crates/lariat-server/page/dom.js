// The only way in which this page makes content. A string among the children becomes a text node.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  made.append(...children);
  return made;
}

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function byId(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new TypeError(`#${id} is not a ${kind.name}`);
  return found;
}

/**
 * @param {Node | string} label
 * @param {() => void} onclick
 */
export function button(label, onclick) {
  return element("button", { type: "button", className: "quiet", onclick }, label);
}

/**
 * Leaves the same text alone, so that a selection in it stays and a screen reader does not repeat it.
 * @param {Node} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * Makes these the children of `parent`. One that is in its place is not moved, and so keeps the focus.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function setChildren(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/** @param {() => string} text */
export function copyButton(text) {
  const copy = button("Copy", async () => {
    // Browsers keep the clipboard from pages that are on neither loopback nor HTTPS.
    const write = async () => navigator.clipboard.writeText(text());
    copy.textContent = await write().then(
      () => "Copied",
      () => "Not allowed here: select the text",
    );
    setTimeout(() => setText(copy, "Copy"), 2000);
  });
  copy.ariaLive = "polite";
  return copy;
}

/** @param {import("./state.js").Problem} problem */
export function problemNodes({ text, cause }) {
  const details = cause ? [element("details", {}, element("summary", {}, "Details"), cause)] : [];
  return [element("p", {}, text), ...details];
}
