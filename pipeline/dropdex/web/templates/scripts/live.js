// Replaces the [data-live] parts whose HTML has changed, without disturbing the user.
const $ = (id) => document.getElementById(id);
const rendered = new WeakMap(); // Each part's HTML as received, before the page's script changed it.
const waiting = new Set(); // The containers with a part that could not be replaced yet.
let pointer = null; // The position of the mouse, while it is over the page.

for (const type of ["pointerover", "pointermove", "pointerdown"]) {
  addEventListener(type, (event) => (pointer = event.pointerType === "touch" ? null : [event.clientX, event.clientY]));
}
document.documentElement.addEventListener("pointerleave", () => (pointer = null));

/** The element under the pointer that has an id, so that it can be found after its part is replaced. */
function pointedAt() {
  const under = pointer && document.elementFromPoint(...pointer);
  if (!under || under.closest(".done")) return null; // The user has dealt with this row, and expects it to go.
  return under.closest("a[id], button[id]") ?? under.closest("li, tr")?.querySelector("[id]") ?? under.closest("[id]");
}

function fill(container, html) {
  if (html !== undefined) container.innerHTML = html;
  for (const part of container.querySelectorAll("[data-live]")) rendered.set(part, part.outerHTML);
}

/**
 * Unless the user asked for the update, a part is left as it is if it has selected text, is being clicked, or would
 * move what is under the pointer. A note then says so.
 */
function update(container, html, byUser) {
  const next = Object.assign(document.createElement("template"), { innerHTML: html }).content;
  const parts = [...next.querySelectorAll("[data-live]")];
  if (!parts.every((part) => $(part.id))) return fill(container, html);
  const selection = getSelection();
  waiting.delete(container);
  for (const part of parts) {
    const old = $(part.id);
    if (rendered.get(old) === part.outerHTML) continue;
    rendered.set(part, part.outerHTML);
    const selected = !selection.isCollapsed && old.contains(selection.anchorNode) && old.id !== "summary";
    const anchor = pointedAt();
    if (!byUser && (selected || old.matches(":active"))) waiting.add(container);
    else if (byUser || !container.contains(anchor)) swap(old, part);
    else if (!swapInPlace(old, part, anchor)) waiting.add(container);
  }
  $("paused").togglePopover([...waiting].some((each) => each.firstChild));
}

/** Swap, and scroll so that the anchor stays where it is. If that is not possible, undo it and return false. */
function swapInPlace(old, part, anchor) {
  const scroller = old.closest("dialog") ?? document.scrollingElement;
  const [before, scrolled] = [anchor.getBoundingClientRect(), scroller.scrollTop];
  const moved = (side) => $(anchor.id)?.getBoundingClientRect()[side] - before[side]; // NaN if it is gone.
  swap(old, part);
  // A table sorts its rows again, and following one of them would throw the page about.
  if (!(old.contains(anchor) && anchor.closest("tr"))) scroller.scrollTop += moved("top") || 0;
  if (Math.abs(moved("top")) <= 1 && Math.abs(moved("left")) <= 1) return true;
  swap(part, old);
  scroller.scrollTop = scrolled;
  return false;
}

/** Keeps the focus, and the <details> that are open. */
function swap(old, part) {
  const focused = old.contains(document.activeElement) && document.activeElement;
  const expanded = [...old.querySelectorAll("details[open]")];
  old.replaceWith(part);
  for (const { id } of expanded) $(id)?.setAttribute("open", "");
  if (!focused) return;
  $(focused.id)?.focus({ preventScroll: true });
  if (!part.contains(document.activeElement)) Object.assign(part, { tabIndex: -1 }).focus({ preventScroll: true });
}
