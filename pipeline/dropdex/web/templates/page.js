// The server renders every part, escaped. This script asks for the parts again, and swaps those that changed.
const REFRESH_MS = 2000;
const $ = (id) => document.getElementById(id);
const rendered = new WeakMap(); // Each live part's HTML as it came, before its times were rewritten.
const newest = {}; // The last request of each kind, so that a slow answer never replaces a later one.
let token = sessionStorage.getItem("token");
let chunkStart = 0;
let heardAt = new Date();

class Refusal extends Error {}

async function ask(url, body, seconds = 70) {
  const response = await fetch(url, {
    headers: token ? { authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(seconds * 1000),
    ...(body && { method: "POST", body: JSON.stringify(body) }),
  });
  if (response.ok) return response.text();
  const { error } = await response.json();
  if (response.status === 401) signOut(token ? error.message : "");
  throw new Refusal(`${error.message} ${error.remedy}`);
}

const reason = (error) => (error instanceof Refusal ? error.message : "The watcher does not answer.");

/** The answer or the error, as {html} or {error}; neither if a later request has overtaken this one. */
async function askLatest(kind, ...request) {
  const mine = (newest[kind] = {});
  const outcome = await ask(...request).then((html) => ({ html }), (error) => ({ error }));
  return newest[kind] === mine ? outcome : {};
}

function fill(container, html) {
  if (html !== undefined) container.innerHTML = html;
  for (const part of container.querySelectorAll("[data-live]")) rendered.set(part, part.outerHTML);
}

function explain(container, error) {
  container.replaceChildren(Object.assign(document.createElement("p"), { className: "empty", textContent: reason(error) }));
}

/** Replace the parts that changed, keeping the focus and what is unfolded. Unless asked, spare a selection. */
function update(container, html, asked) {
  const next = Object.assign(document.createElement("template"), { innerHTML: html }).content;
  const parts = [...next.querySelectorAll("[data-live]")];
  if (!parts.every((part) => $(part.id))) return fill(container, html);
  const selection = getSelection();
  for (const part of parts) {
    const old = $(part.id);
    if (rendered.get(old) === part.outerHTML) continue;
    const selected = !selection.isCollapsed && old.contains(selection.anchorNode) && old.id !== "summary";
    if (!asked && (selected || old.matches(":active"))) continue;
    rendered.set(part, part.outerHTML);
    const focused = old.contains(document.activeElement) && document.activeElement;
    const unfolded = [...old.querySelectorAll("details[open]")];
    old.replaceWith(part);
    for (const { id } of unfolded) $(id)?.setAttribute("open", "");
    if (focused) {
      $(focused.id)?.focus({ preventScroll: true });
      if (!part.contains(document.activeElement)) Object.assign(part, { tabIndex: -1 }).focus({ preventScroll: true });
    }
  }
}

async function refresh({ asked = false, fresh = false } = {}) {
  const query = new URLSearchParams(location.search);
  if (fresh) query.set("fresh", "1");
  const [{ html, error }] = await Promise.all([askLatest("board", `page/board?${query}`, null, 15), showFile(asked)]);
  if (html) {
    $("sign-in").hidden = true;
    heardAt = new Date();
    update($("board"), html, asked);
  }
  if ((html || error) && $("summary")) showConnection(error);
  else if (error && token) $("refused").textContent = reason(error);
  showTimes();
}

async function showFile(asked) {
  const path = new URLSearchParams(location.search).get("file");
  if (path === null) return $("drawer").close();
  const { html, error } = await askLatest("file", `page/file?${new URLSearchParams({ path, start: chunkStart })}`, null, 15);
  if (html) update($("file"), html, asked);
  else if (error) explain($("file"), error);
  if ((html || (error && $("summary"))) && !$("drawer").open) $("drawer").showModal();
}

function showConnection(error) {
  const news = error ? `${reason(error)} This is how things stood at ${heardAt.toLocaleTimeString()}.` : "";
  if ($("offline").textContent !== news) $("offline").textContent = news;
  $("offline").hidden = !error;
  Object.assign($("pulse"), { className: `state ${error ? "failed" : "indexed"}`, textContent: error ? "offline" : "live" });
  document.title = error ? "Offline · dropdex" : $("summary").dataset.title;
  const colour = getComputedStyle(document.querySelector(error ? "#pulse" : ".verdict")).getPropertyValue("--tone");
  const dot = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 8 8"><circle cx="4" cy="4" r="3" fill="${colour}"/></svg>`;
  const icon = document.querySelector("[rel=icon]");
  const href = `data:image/svg+xml,${encodeURIComponent(dot)}`;
  if (icon.href !== href) icon.href = href;
}

function showTimes() {
  for (const time of document.querySelectorAll("time")) {
    const at = new Date(time.dateTime);
    const minutes = Math.floor((Date.now() - at) / 60000);
    let text = at.toLocaleDateString(undefined, { dateStyle: "medium" });
    if (minutes < 1) text = "just now";
    else if (minutes < 60) text = `${minutes} min ago`;
    else if (minutes < 24 * 60) text = `${Math.floor(minutes / 60)} h ago`;
    if (time.textContent !== text) Object.assign(time, { textContent: text, title: at.toLocaleString() });
  }
}

/** Put the changes in the address, which is all the state that the page has, and show what it then names. */
function go(changes, { replace = false } = {}) {
  const url = new URL(location);
  for (const [key, value] of Object.entries(changes)) value ? url.searchParams.set(key, value) : url.searchParams.delete(key);
  history[replace ? "replaceState" : "pushState"](null, "", url);
  chunkStart = 0;
  return refresh({ asked: true });
}

async function act(button) {
  const { post, scope, fact, done } = button.dataset;
  button.setAttribute("aria-busy", "true");
  const body = { id: fact, scopes: scope && [decodeURIComponent(scope)] };
  const news = await ask(post, body).then(() => done, reason);
  const toast = Object.assign($("toast"), { textContent: news });
  toast.togglePopover(false); // Shown anew, it lies above the drawer.
  toast.togglePopover(true);
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => toast.togglePopover(false), news === done ? 2500 : 8000);
  await refresh({ asked: true, fresh: true });
  button.removeAttribute("aria-busy");
}

async function search() {
  const scope = $("scope").value.trim();
  const { html, error } = await askLatest("search", "page/search", { query: $("query").value, scopes: scope ? [scope] : null });
  if (html) fill($("hits"), html);
  else if (error && $("hits")) explain($("hits"), error);
}

function signOut(why) {
  token = null;
  sessionStorage.removeItem("token");
  for (const kind in newest) newest[kind] = null;
  $("board").replaceChildren();
  $("file").replaceChildren();
  $("drawer").close();
  document.title = "dropdex";
  $("refused").textContent = why;
  $("sign-in").hidden = false;
  $("token").focus();
}

document.addEventListener("click", async (event) => {
  if (event.target === $("drawer") && event.offsetX < 0) return $("drawer").close();
  const control = event.target.closest("button, a[href^='?']");
  if (!control || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (control.id === "sign-out") signOut("");
  // The second click of a double click would land on the row that has moved up.
  else if (control.dataset.post) event.detail < 2 && !control.ariaBusy && act(control);
  else if (control.dataset.start) {
    chunkStart = control.dataset.start;
    await showFile(true);
    $("chunks")?.scrollIntoView();
  } else if (control.href) {
    event.preventDefault();
    const to = new URL(control.href).searchParams;
    const keys = "file" in control.dataset ? ["file"] : ["state", "find", "page"];
    if ("file" in control.dataset) $("drawer").opener = control.id;
    else $("find").value = to.get("find") ?? "";
    await go(Object.fromEntries(keys.map((key) => [key, to.get(key)])));
    if (control.dataset.show) $(control.dataset.show)?.scrollIntoView();
  }
});

document.addEventListener("submit", (event) => {
  if (event.target.method === "dialog") return;
  event.preventDefault();
  if (event.target.id === "search") return search();
  token = $("token").value.trim();
  sessionStorage.setItem("token", token);
  event.target.reset();
  refresh();
});

document.addEventListener("input", ({ target }) => {
  if (target.id === "query" && !target.value) $("hits").replaceChildren();
  if (target.id !== "find") return;
  clearTimeout(target.timer);
  target.timer = setTimeout(() => go({ find: target.value, page: "" }, { replace: true }), 150);
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
  event.preventDefault();
  $("query")?.focus();
});

$("drawer").addEventListener("close", () => {
  newest.file = null;
  $("file").replaceChildren();
  $($("drawer").opener)?.focus(); // The link may have been replaced since, and the browser would lose it.
  if ($("summary") && new URLSearchParams(location.search).has("file")) go({ file: "" }, { replace: true });
});

addEventListener("popstate", () => {
  if ($("find")) $("find").value = new URLSearchParams(location.search).get("find") ?? "";
  refresh({ asked: true });
});

const signedIn = () => token || $("sign-in").hidden;
document.addEventListener("visibilitychange", () => !document.hidden && signedIn() && refresh());

fill($("board"));
if (token) $("sign-in").hidden = true;
for (let ticks = 0; ; ticks++) {
  // A hidden tab asks only often enough to keep its title and icon true.
  if (signedIn() && (!document.hidden || ticks % 15 === 0)) await refresh();
  if (!$("summary")) $("sign-in").hidden = false;
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
}
