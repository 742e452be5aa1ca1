// CommonMark with tables, as DOM nodes. HTML in it stays text, and an image becomes a link, so a
// reply can neither run code nor make the browser fetch anything.

/** @import { Token } from "./vendor/markdown-it.mjs" */

import { copyButton, element, setChildren } from "./dom.js";
import MarkdownIt from "./vendor/markdown-it.mjs";

/** The parser drops what is nested deeper than this. */
const MAX_NESTING = 100;
// A definition such as "[1]: a source" would vanish from the reply.
const parser = new MarkdownIt({ maxNesting: MAX_NESTING }).disable("reference");
parser.validateLink = (url) => /^(https?:\/\/|mailto:)/i.test(url);

/** @type {WeakMap<Element, string>} */
const sources = new WeakMap();

/**
 * The outermost blocks, each with its lines.
 * @param {string} text
 */
function blocksOf(text) {
  const lines = text.split(/\r\n?|\n/);
  /** @type {{ tokens: Token[], source: string }[]} */
  const blocks = [];
  for (const token of parser.parse(text, {})) {
    if (token.level === 0 && token.map) {
      blocks.push({ tokens: [], source: lines.slice(...token.map).join("\n") });
    }
    blocks.at(-1)?.tokens.push(token);
  }
  return { blocks, lines };
}

/**
 * Whether the parser has left words out: those that are too deep, or in more cells than a table has columns.
 * @param {Token[]} tokens
 * @param {string[]} lines
 */
function isIncomplete(tokens, lines) {
  let columns = 0;
  return tokens.some(({ type, level, map }) => {
    columns = type === "table_open" ? 0 : columns + Number(type === "th_open");
    if (type !== "tr_open" || !map || columns === 0) return level >= MAX_NESTING - 1;
    const row = (lines[map[0]] ?? "").replace(/^[\s>]*\|?/, "");
    const excess = row.split(/(?<!\\)\|/).slice(columns);
    return excess.some((cell) => cell.trim());
  });
}

/** @param {Token} token */
function link(token) {
  const href = String(token.attrGet("href") ?? token.attrGet("src"));
  const title = [token.attrGet("title"), href].filter(Boolean).join(": ");
  return element("a", { href, title, target: "_blank", rel: "noreferrer" });
}

/** @param {Token} token */
function container(token) {
  if (token.type === "link_open") return link(token);
  // The page's own headings are the first two levels.
  const tag = token.tag.replace(/^h(\d)$/, (_, level) => `h${Math.min(6, Number(level) + 2)}`);
  const node = document.createElement(tag);
  // Models number their items on purpose, so each keeps its own number.
  if (node instanceof HTMLLIElement && token.info) node.value = Number(token.info);
  // It may scroll sideways, which the keyboard must be able to do.
  if (tag === "table") node.tabIndex = 0;
  const alignment = token.attrGet("style");
  if (alignment) node.className = String(alignment).replace("text-align:", "");
  return node;
}

/** @param {Token} token */
function leaf(token) {
  switch (token.type) {
    case "inline":
      return build(token.children ?? []);
    case "fence":
    case "code_block": {
      const code = token.content.replace(/\n$/, "");
      const copy = copyButton(() => code);
      const caption = element("figcaption", {}, element("span", {}, token.info), copy);
      return element(
        "figure",
        {},
        caption,
        element("pre", { tabIndex: 0 }, element("code", {}, code)),
      );
    }
    case "code_inline":
      return element("code", {}, token.content);
    case "image": {
      const node = link(token);
      node.append(token.content || node.href);
      return node;
    }
    case "hr":
      return element("hr");
    case "softbreak":
    case "hardbreak":
      return "\n";
    default:
      return token.content;
  }
}

/**
 * @param {Token[]} tokens
 * @returns {DocumentFragment}
 */
function build(tokens) {
  const root = document.createDocumentFragment();
  /** @type {HTMLElement[]} */
  const open = [];
  for (const token of tokens) {
    const parent = open.at(-1) ?? root;
    if (token.nesting === 0) parent.append(leaf(token));
    if (token.nesting === 1) open.push(parent.appendChild(container(token)));
    const closed = token.nesting === -1 ? open.pop() : undefined;
    if (closed instanceof HTMLAnchorElement && !closed.textContent) closed.append(closed.href);
  }
  return root;
}

/**
 * Shows `text` in `parent`. Blocks that have not changed stay, and so does a selection in them.
 * @param {Element} parent
 * @param {string} text
 */
export function render(parent, text) {
  const { blocks, lines } = blocksOf(text);
  const shown = [...parent.children];
  const nodes = blocks.map(({ tokens, source }, index) => {
    const old = shown[index];
    if (old && sources.get(old) === source) return old;
    const built = isIncomplete(tokens, lines) ? null : build(tokens).firstElementChild;
    const node = built ?? element("p", {}, source);
    sources.set(node, source);
    return node;
  });
  setChildren(parent, nodes);
}

/**
 * What a listener should hear: the text without its marks and its blocks of code.
 * @param {string} text
 */
export function spokenText(text) {
  const page = element("div");
  render(page, text);
  const prose = page.querySelectorAll("p, h3, h4, h5, h6, th, td, li[value]:empty");
  // A reply such as "42." is a list of one empty item.
  const lines = Array.from(prose, (node) => node.textContent || node.getAttribute("value"));
  return lines.filter(Boolean).join("\n");
}
