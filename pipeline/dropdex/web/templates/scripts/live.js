// Replaces the [data-live] parts whose HTML has changed, without disturbing the user.
// A finger gives no warning of where it will land, so no update may move any row on the screen that has a button.
const $ = (id) => document.getElementById(id);
const ROW = "li, tr";
const CLIPPED_PX = 12; // Less than this hides only padding.
const rendered = new WeakMap(); // The HTML of each part and row as received, before the page's script changed it.
const waiting = new Set(); // The containers with an update that is held back.
let pointer = null; // The position of the mouse, while it is over the page.

for (const type of ["pointerover", "pointermove", "pointerdown"]) {
  addEventListener(type, (event) => (pointer = event.pointerType === "touch" ? null : [event.clientX, event.clientY]));
}
document.documentElement.addEventListener("pointerleave", () => (pointer = null));

/** Remembers the HTML of new parts, and gives their times the text with which they will be measured. */
function prepare(root) {
  for (const each of root.querySelectorAll(`[data-live], :is(${ROW})[id]`)) rendered.set(each, each.outerHTML);
  for (const time of root.querySelectorAll("time")) Object.assign(time, timeText(time));
  return root;
}

function timeText({ dateTime }) {
  const at = new Date(dateTime);
  const minutes = Math.trunc((Date.now() - at) / 60000);
  let textContent = at.toLocaleString(undefined, { dateStyle: "medium", ...(minutes < 0 && { timeStyle: "short" }) });
  if (minutes === 0) textContent = "just now";
  else if (minutes > 0 && minutes < 60) textContent = `${minutes} min ago`;
  else if (minutes > 0 && minutes < 24 * 60) textContent = `${Math.floor(minutes / 60)} h ago`;
  return { textContent, title: at.toLocaleString() };
}

function showTimes() {
  for (const time of document.querySelectorAll("time")) {
    const [was, { textContent }] = [time.textContent, timeText(time)];
    if (was !== textContent) keepStill(time, () => (time.textContent = textContent), () => (time.textContent = was));
  }
}

function fill(container, html) {
  if (html !== undefined) container.innerHTML = html;
  prepare(container);
}

/**
 * A part that cannot be replaced without moving something is held back, and a button offers it. With `byUser` it is
 * replaced anyway. A list names its page and filter as the value of data-live, and `byUser` then counts only if that
 * value has changed, so that a request for one list does not move the rows of another.
 */
function update(container, html, byUser) {
  const next = Object.assign(document.createElement("template"), { innerHTML: html }).content;
  const parts = [...prepare(next).querySelectorAll("[data-live]")];
  if (!parts.every((part) => $(part.id))) return fill(container, html);
  const lists = parts.filter((part) => part.dataset.live);
  const turned = lists.filter((part) => part.dataset.live !== $(part.id).dataset.live);
  waiting.delete(container);
  for (const part of parts) {
    const [old, view] = [$(part.id), part.dataset.live];
    old.dataset.live = view;
    if (rendered.get(old) === rendered.get(part)) continue;
    if (byUser && (view ? turned.includes(part) : turned.length || !lists.length)) swap(old, part);
    else if (!swapInPlace(old, part) && !(view ? updateRows(old, part) : swapAtSameHeight(old, part))) waiting.add(container);
  }
  offerUpdates();
}

function offerUpdates() {
  const isCut = (each) => each.scrollHeight > each.clientHeight + CLIPPED_PX;
  $("paused").togglePopover([...waiting].some((each) => each.firstChild) || [...document.querySelectorAll(".held")].some(isCut));
}

function holdHeight(part, pixels) {
  part.style.height = pixels === undefined ? "" : `${pixels}px`;
  part.classList.toggle("held", pixels !== undefined);
}

/** Changes parts that the script draws. If their new heights would move something, they keep the old ones and scroll. */
function changeInPlace(parts, change) {
  const heights = parts.map((each) => each.getBoundingClientRect().height);
  const resize = () => (parts.forEach((each) => holdHeight(each)), change());
  keepStill(parts[0], resize, () => parts.forEach((each, at) => holdHeight(each, heights[at])));
  offerUpdates();
}

/** Updates a list row by row. A row that cannot be taken out stays, switched off. Returns whether nothing is held. */
function updateRows(old, part) {
  rendered.delete(old);
  const incoming = new Map([...part.querySelectorAll(`:is(${ROW})[id]`)].map((row) => [row.id, row]));
  let complete = true;
  for (const row of old.querySelectorAll(`:is(${ROW})[id]`)) {
    const next = incoming.get(row.id);
    incoming.delete(row.id);
    if (row.querySelector("[aria-busy]")) continue;
    row.classList.toggle("gone", !next);
    if (next) complete &= rendered.get(row) === rendered.get(next) || swapInPlace(row, next) || swapAtSameHeight(row, next);
    else if (row.matches("tr") || !swapInPlace(row, document.createTextNode(""))) complete &= row.matches(".done");
  }
  const list = old.matches(".rows") ? old : old.querySelector(".rows"); // A table is sorted, so its new rows wait.
  for (const row of incoming.values()) complete &= Boolean(list) && keepStill(list, () => list.append(row), () => row.remove());
  return complete;
}

/** Shows the new content in the old space. Returns whether it fits there. */
function swapAtSameHeight(old, part) {
  const { height } = old.getBoundingClientRect();
  Object.assign(part.style, { height: `${height}px`, overflow: "clip" });
  rendered.delete(part); // So that each update tries its own height again.
  return swapInPlace(old, part) && part.scrollHeight <= height + CLIPPED_PX;
}

function swapInPlace(old, part) {
  const selection = getSelection();
  const selected = !selection.isCollapsed && old.contains(selection.anchorNode) && old.id !== "summary";
  const focused = document.activeElement;
  const undo = () => (swap(part, old), focused.focus({ preventScroll: true }));
  return !selected && !old.matches(":active") && keepStill(old, () => swap(old, part), undo);
}

/**
 * Makes a change at `place`, and scrolls so that what the user may be aiming at stays where it is. If that is not
 * possible, it undoes the change and returns false.
 */
function keepStill(place, change, undo = () => {}) {
  const dialog = [...document.querySelectorAll(":modal")].at(-1);
  const scroller = dialog ?? document.scrollingElement;
  const anchors = document.hidden || !scroller.contains(place) ? [] : aimedAt(scroller);
  const [before, scrolled] = [anchors.map((each) => each.getBoundingClientRect()), scroller.scrollTop];
  // A table sorts its rows again, and following one of them would throw the page about.
  const lead = anchors.findIndex((each) => !(place.contains(each) && each.closest("tr")));
  const keys = anchors.map((each) => each.id || each.querySelector("[id]")?.id);
  const moved = (at, side) => {
    const now = anchors[at].isConnected ? anchors[at] : $(keys[at])?.closest(anchors[at].localName);
    if (!now && anchors[at].matches("button")) return 0; // A button may go, provided that its row stays.
    return now?.getBoundingClientRect()[side] - before[at][side];
  };
  change();
  if (lead >= 0 && moved(lead, "top")) scroller.scrollTop += moved(lead, "top");
  if (anchors.every((_, at) => Math.abs(moved(at, "top")) <= 1 && Math.abs(moved(at, "left")) <= 1)) return true;
  undo();
  if (scroller.scrollTop !== scrolled) scroller.scrollTop = scrolled;
  return false;
}

/** The rows on the screen that have a button, their buttons, and what is under the mouse. */
function aimedAt(scope) {
  const onScreen = (each) => each.getBoundingClientRect().bottom > 0 && each.getBoundingClientRect().top < innerHeight;
  const rows = [...scope.querySelectorAll(`:is(${ROW}):has(button)`)].filter(onScreen);
  const buttons = rows.flatMap((row) => [...row.querySelectorAll("button")].filter(onScreen));
  const under = pointer && document.elementFromPoint(...pointer);
  const pointed = under?.closest("a[id]") ?? under?.closest(ROW)?.querySelector("[id]") ?? under?.closest("[id]");
  return [...buttons, ...rows, ...(pointed && scope.contains(pointed) ? [pointed] : [])];
}

/** Keeps the focus, and the <details> that are open. */
function swap(old, part) {
  const focused = old.contains(document.activeElement) && document.activeElement;
  const expanded = old.querySelectorAll?.("details[open]") ?? [];
  old.replaceWith(part);
  for (const { id } of expanded) $(id)?.setAttribute("open", "");
  if (!focused) return;
  $(focused.id)?.focus({ preventScroll: true });
  if (part.contains(document.activeElement)) return;
  Object.assign(part.focus ? part : part.parentElement, { tabIndex: -1 }).focus({ preventScroll: true });
}
