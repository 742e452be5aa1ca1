// The Markdown that chat models write, as DOM nodes. HTML in it stays text, and an image becomes
// a link, so a reply can neither run code nor make the browser fetch anything.

import { copyButton, element } from "./dom.js";

const MAX_DEPTH = 12;
const FENCE = /^( {0,3})(`{3,}|~{3,})([^`]*)$/;
const HEADING = /^ {0,3}(#{1,6}) +(.*)$/;
const RULE = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)(?:[-*+]|(\d{1,9})[.)]) +/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[ |:-]+$/;
// Each span has a longest length, so a mark that is never closed costs no search to the end.
const SPAN = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<!`)(?<ticks>`{1,3})(?<code>[^`].{0,1000}?)\k<ticks>(?!`)/,
    /\*\*(?<strong>\S.{0,1000}?)(?<=\S)\*\*(?!\*)/,
    /(?<!\w)__(?<strongToo>\S.{0,1000}?)(?<=\S)__(?!\w)/,
    /(?<![\w*])\*(?<em>[^\s*](?:\*\*|[^*\n]){0,1000}?)(?<=\S)\*(?!\*)/,
    /(?<!\w)_(?<emToo>[^\s_].{0,1000}?)(?<=\S)_(?!\w)/,
    /~~(?<del>\S.{0,1000}?)~~/,
    /!?\[(?<label>[^[\]\n]{1,500})\]\((?<href>(?:https?:\/\/|mailto:)(?:[^\s()]|\([^\s()]{0,200}\)){1,2000})\)/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);

const sources = new WeakMap();

/** Shows `text` in `container`. Blocks that have not changed stay, and so does a selection in them. */
export function render(container, text) {
  const found = blocks(text.split(/\r?\n/), 0);
  const shown = [...container.children];
  found.forEach(({ source, build }, index) => {
    if (sources.get(shown[index]) === source) return;
    const node = build();
    sources.set(node, source);
    if (shown[index]) shown[index].replaceWith(node);
    else container.append(node);
  });
  shown.slice(found.length).forEach((node) => node.remove());
}

/** Each reader returns the end of the block that starts at line `at` and how to build it, or nothing. */
function blocks(lines, depth) {
  const readers = depth < MAX_DEPTH ? [code, heading, rule, quote, list, table] : [];
  const marked = (at) => readers.reduce((found, read) => found || read(lines, at, depth), null);
  const found = [];
  for (let at = 0; at < lines.length; at += 1) {
    if (!lines[at].trim()) continue;
    const [end, build] = marked(at) || paragraph(lines, at, marked);
    found.push({ source: lines.slice(at, end).join("\n"), build });
    at = end - 1;
  }
  return found;
}

const nested = (lines, depth) => blocks(lines, depth + 1).map(({ build }) => build());

/** The first line after `at` that does not belong. */
function endOf(lines, at, belongs) {
  let end = at + 1;
  while (end < lines.length && belongs(lines[end], end)) end += 1;
  return end;
}

function paragraph(lines, at, marked) {
  const end = endOf(lines, at, (line, index) => line.trim() && !marked(index));
  return [end, () => element("p", {}, ...spans(lines.slice(at, end).join("\n")))];
}

function code(lines, at) {
  const [, indent, fence, language] = FENCE.exec(lines[at]) ?? [];
  if (!fence) return null;
  const closes = (line) => line.trim().startsWith(fence) && /^[`~]+$/.test(line.trim());
  const end = endOf(lines, at, (line) => !closes(line));
  const build = () => {
    const text = lines.slice(at + 1, end).map((line) => dedent(line, indent.length)).join("\n");
    const caption = element("figcaption", {}, element("span", {}, language.trim()), copyButton(text));
    return element("figure", {}, caption, element("pre", {}, element("code", {}, text)));
  };
  return [end + 1, build];
}

function heading(lines, at) {
  const [, hashes, text] = HEADING.exec(lines[at]) ?? [];
  return hashes && [at + 1, () => element(`h${hashes.length}`, {}, ...spans(text))];
}

function rule(lines, at) {
  return RULE.test(lines[at]) && [at + 1, () => element("hr")];
}

function quote(lines, at, depth) {
  if (!QUOTE.test(lines[at])) return null;
  const end = endOf(lines, at, (line) => QUOTE.test(line));
  const inside = () => lines.slice(at, end).map((line) => line.replace(QUOTE, ""));
  return [end, () => element("blockquote", {}, ...nested(inside(), depth))];
}

function list(lines, at, depth) {
  const [, indent, start] = ITEM.exec(lines[at]) ?? [];
  if (indent === undefined) return null;
  const isInside = (line) => !line.trim() || line.search(/\S/) > indent.length + 1;
  const isSibling = (line) => !isInside(line) && ITEM.test(line) && !ITEM.exec(line)[2] === !start;
  const end = endOf(lines, at, (line) => isInside(line) || isSibling(line));
  const build = () => {
    const items = [];
    let width = 0;
    for (const line of lines.slice(at, end)) {
      if (items.length === 0 || isSibling(line)) {
        width = ITEM.exec(line)[0].length;
        items.push([line.slice(width)]);
      } else {
        items.at(-1).push(dedent(line, width));
      }
    }
    const nodes = items.map((item) => element("li", {}, ...nested(item, depth)));
    return start ? element("ol", { start }, ...nodes) : element("ul", {}, ...nodes);
  };
  return [end, build];
}

function table(lines, at) {
  if (!lines[at].includes("|") || !TABLE_RULE.test(lines[at + 1] ?? "")) return null;
  const end = endOf(lines, at, (line) => line.includes("|"));
  const cells = (line) => line.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/);
  const row = (tag, line) => element("tr", {}, ...cells(line).map((cell) => element(tag, {}, ...spans(cell.trim()))));
  const body = () => lines.slice(at + 2, end).map((line) => row("td", line));
  return [end, () => element("table", {}, row("th", lines[at]), ...body())];
}

function dedent(line, width) {
  return line.slice(Math.min(width, /^ */.exec(line)[0].length));
}

function spans(text, depth = 0) {
  if (depth === MAX_DEPTH) return [text];
  const nodes = [];
  let from = 0;
  for (const match of text.matchAll(SPAN)) {
    nodes.push(text.slice(from, match.index), span(match.groups, depth));
    from = match.index + match[0].length;
  }
  return [...nodes, text.slice(from)];
}

function span({ escaped, code, strong, strongToo, em, emToo, del, label, href }, depth) {
  const wrap = (tag, inner, properties) => element(tag, properties, ...spans(inner, depth + 1));
  if (escaped) return escaped;
  if (code) return element("code", {}, code);
  if (href) return wrap("a", label, { href, title: href, target: "_blank", rel: "noreferrer" });
  if (del) return wrap("del", del);
  return strong || strongToo ? wrap("strong", strong ?? strongToo) : wrap("em", em ?? emToo);
}
