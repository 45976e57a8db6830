// The server renders and escapes all HTML. This script polls for it, and acts on the user's input.
// The files of this folder form one module: live.js, this file, and then the others by name. Each of the others
// does one job, and joins in through `refreshers` and the events "refreshed", "navigated" and "signedout".
const REFRESH_MS = 2000;
const element = (tag, className = "", textContent = "") => Object.assign(document.createElement(tag), { className, textContent });
const newest = {}; // The last request of each kind, so that a slow response never replaces a later one.
const refreshers = []; // Each is called with `byUser` whenever the dashboard is fetched.
let token = takeToken();
let lastResponseAt = new Date();

class ApiError extends Error {}

const on = (type, listener) => document.addEventListener(type, listener);
const announce = (type) => document.dispatchEvent(new Event(type));

/** A click with a modifier key is left to the browser, which opens a link in a new tab. */
function onClick(selector, act) {
  on("click", (event) => {
    const control = event.target.closest(selector);
    if (!control || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    act(control, event);
  });
}

function onSubmit(id, act) {
  on("submit", (event) => {
    if (event.target.id !== id) return;
    event.preventDefault();
    act(event.target);
  });
}

/** A sign-in link has the token in its fragment. It is taken out of the address, so that it is not shared. */
function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given) {
    sessionStorage.setItem("token", given);
    history.replaceState(history.state, "", location.pathname + location.search);
  }
  return sessionStorage.getItem("token");
}

async function callApi(url, body, seconds = 70) {
  const sent = token;
  const response = await fetch(url, {
    headers: token ? { authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(seconds * 1000),
    ...(body instanceof File ? { method: "PUT", body } : body && { method: "POST", body: JSON.stringify(body) }),
  });
  if (response.ok) return response.text();
  const { error } = await response.json();
  if (response.status === 401 && sent === token) signOut(sent ? error.message : "");
  throw Object.assign(new ApiError(`${error.message} ${error.remedy}`), { code: error.code });
}

const errorText = (error) => (error instanceof ApiError ? error.message : "The watcher is not responding.");

/** Returns {html} or {error}, or {} if a later request of the same kind has started. */
async function fetchLatest(kind, ...request) {
  const ticket = (newest[kind] = {});
  const outcome = await callApi(...request).then((html) => ({ html }), (error) => ({ error }));
  return newest[kind] === ticket ? outcome : {};
}

function showError(container, error) {
  container.replaceChildren(element("p", "empty", errorText(error)));
}

async function refresh({ byUser = false, fresh = false } = {}) {
  const query = new URLSearchParams(location.search);
  if (fresh) query.set("fresh", "1");
  const fetching = fetchLatest("dashboard", `page/dashboard?${query}`, null, 15);
  const [{ html, error }] = await Promise.all([fetching, ...refreshers.map((each) => each(byUser))]);
  if (html) {
    $("sign-in").hidden = true;
    lastResponseAt = new Date();
    update($("dashboard"), html, byUser);
    announce("refreshed");
  }
  if ((html || error) && $("summary")) showConnection(error);
  else if (error && token) $("refused").textContent = errorText(error);
  showTimes();
}

function showConnection(error) {
  const message = error ? `${errorText(error)} Last updated at ${lastResponseAt.toLocaleTimeString()}.` : "";
  if ($("offline").textContent !== message) $("offline").textContent = message;
  $("offline").hidden = !error;
  Object.assign($("connection"), { className: `state ${error ? "failed" : "indexed"}`, textContent: error ? "offline" : "live" });
  document.title = error ? "Offline · dropdex" : $("summary").dataset.title;
  const colour = getComputedStyle(document.querySelector(error ? "#connection" : ".verdict")).getPropertyValue("--state-colour");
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

/** Write the changes to the URL, which holds the page's state, and refresh. */
function navigate(changes, { replace = false } = {}) {
  const url = new URL(location);
  for (const [key, value] of Object.entries(changes)) value ? url.searchParams.set(key, value) : url.searchParams.delete(key);
  history[replace ? "replaceState" : "pushState"]({ openedFile: Boolean(changes.file) }, "", url);
  announce("navigated");
  return refresh({ byUser: true });
}

function goTo(id) {
  if (!$(id)) return;
  Object.assign($(id), { tabIndex: -1 }).focus({ preventScroll: true });
  $(id).scrollIntoView();
}

function showToast(message, seconds) {
  const toast = Object.assign($("toast"), { textContent: message });
  toast.togglePopover(false); // Showing it again puts it above the drawer.
  toast.togglePopover(true);
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => toast.togglePopover(false), seconds * 1000);
}

async function postAction(button, byKeyboard) {
  const { post, scope, fact, replaces, done } = button.dataset;
  button.setAttribute("aria-busy", "true");
  const body = { id: fact, replaces, scopes: scope && [decodeURIComponent(scope)] };
  const message = await callApi(post, body).then(() => done, errorText);
  showToast(message, message === done ? 2.5 : 8);
  // By now the mouse may be on another row's button, which must stay where it is.
  const row = $(button.id)?.closest("li, tr");
  row?.classList.add("done");
  await refresh({ byUser: byKeyboard || !row, fresh: true });
  if (message !== done) row?.classList.remove("done");
  button.removeAttribute("aria-busy");
}

function signOut(message) {
  token = null;
  sessionStorage.removeItem("token");
  for (const kind in newest) newest[kind] = null;
  $("dashboard").replaceChildren();
  announce("signedout");
  document.title = "dropdex";
  $("refused").textContent = message;
  $("sign-in").hidden = false;
  $("token").focus();
}

async function poll(ticks) {
  // A hidden tab polls less often, only to update its title and icon.
  if (token && (!document.hidden || ticks % 15 === 0)) await refresh();
  if (!$("summary")) $("sign-in").hidden = false;
  setTimeout(poll, REFRESH_MS, ticks + 1);
}

// Ignore the second click of a double click: by then, another row's button may be under the pointer.
onClick("[data-post]", (button, { detail }) => detail < 2 && !button.ariaBusy && postAction(button, !detail));
onClick("#sign-out", () => signOut(""));

onSubmit("sign-in", (form) => {
  token = $("token").value.trim();
  sessionStorage.setItem("token", token);
  form.reset();
  refresh();
});

addEventListener("popstate", () => {
  announce("navigated");
  refresh({ byUser: true });
});

on("visibilitychange", () => !document.hidden && token && refresh());
addEventListener("hashchange", () => (token = takeToken()) && refresh());

fill($("dashboard"));
if (token) $("sign-in").hidden = true;
queueMicrotask(() => poll(0)); // After the rest of the module has run.
