// Builds the page from nodes. Every string becomes a text node, never markup.

export const byID = (id) => document.getElementById(id);

// visible spells out the characters that would be invisible or reorder a line.
const visible = (text) =>
  text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (c) => "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));

// element returns a new element. It leaves out children that are false or absent.
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  for (const child of children) {
    if (child instanceof Node) made.append(child);
    else if (child || child === 0) made.append(visible(String(child)));
  }
  return made;
}

export const pill = (kind, text) => element("span", "pill " + kind, text);

export const facts = (pairs) =>
  element("dl", "", ...Object.entries(pairs).map(([term, value]) =>
    element("div", "", element("dt", "", term), element("dd", "", value))));

// fill replaces a panel's content, unless that would drop what the reader is selecting.
export function fill(panel, children) {
  const selection = getSelection();
  if (selection.isCollapsed || !panel.contains(selection.anchorNode)) panel.replaceChildren(...children);
}

export function fillTable(body, rows, whenEmpty) {
  const cell = element("td", "empty", whenEmpty);
  cell.colSpan = body.parentElement.tHead.rows[0].cells.length;
  fill(body, rows.length ? rows : [element("tr", "", cell)]);
}
