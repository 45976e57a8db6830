// The server renders and escapes all HTML. This script polls for it, and acts on the user's input.
// The files of this folder form one module: live.js, this file, and then the others by name. Each of the others
// does one job, and joins in through `refreshers` and the events "refreshed", "navigated" and "signedout".
const REFRESH_MS = 2000;
const element = (tag, className = "", textContent = "") => Object.assign(document.createElement(tag), { className, textContent });
const newest = {}; // The last request of each kind, so that a slow response never replaces a later one.
const refreshers = []; // Each is called with `byUser` whenever the dashboard is fetched.
let token = takeToken();
let askedByUser = false; // It lasts until a response is shown, since a poll may overtake the user's request.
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

/** Isolates right-to-left words, as the server's filter `ordered` does. */
function messageElement(className, text) {
  const parts = text.split(/([\u0590-\u08ff](?:[\u0590-\u08ff\d _\u200c-]*[\u0590-\u08ff\d])?)/);
  const shown = element("p", className);
  shown.append(...parts.map((part, at) => (at % 2 ? element("bdi", "", part) : part)));
  return shown;
}

function showError(container, error) {
  container.replaceChildren(messageElement("empty", errorText(error)));
}

async function refresh({ byUser = false, fresh = false } = {}) {
  const query = new URLSearchParams(location.search);
  askedByUser ||= byUser;
  if (fresh) query.set("fresh", "1");
  const fetching = fetchLatest("dashboard", `page/dashboard?${query}`, null, 15);
  const [{ html, error }] = await Promise.all([fetching, ...refreshers.map((each) => each(byUser))]);
  if (html) {
    $("sign-in").hidden = true;
    lastResponseAt = new Date();
    update($("dashboard"), html, askedByUser);
    askedByUser = false;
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

/** The row stays where it is, marked as done, until taking it out would move nothing on the screen. */
async function postAction(button) {
  const { post, body, done, label, question } = button.dataset;
  const row = button.closest(ROW);
  const undoes = button.id.startsWith("undo-") && row.querySelector(".used");
  if (row?.querySelector("[aria-busy]") || button.ariaBusy || (row?.matches(".done") && !undoes)) return;
  if (row?.matches(".gone") && !undoes) return showToast("This row has left the list, so nothing was done.", 2.5);
  if (question && !confirm(question)) return;
  button.ariaBusy = "true";
  try {
    const { paths } = JSON.parse(await callApi(post, JSON.parse(body ?? "{}")));
    showToast(post === "v1/retry" ? retried(paths.length) : done, 2.5);
    const [used, text] = undoes ? [undoes, undoes.dataset.verb] : [$(button.id), label];
    const shown = used?.closest(ROW); // A refresh may have replaced the row meanwhile.
    if (shown && text) {
      shown.classList.toggle("done", !undoes);
      shown.classList.remove("gone");
      used.classList.toggle("used", !undoes);
      keepStill(used, () => (used.textContent = text), () => (used.textContent = used.dataset.verb));
      if (undoes) used.focus({ preventScroll: true });
      else rendered.delete(shown); // If the server still lists it, the row is drawn again.
    }
  } catch (error) {
    showToast(errorText(error), 8);
  }
  button.ariaBusy = null;
  await refresh({ fresh: true });
}

const retried = (count) => (count ? `${count.toLocaleString()} file${count > 1 ? "s" : ""} will be read again.` : "No failed file was left to retry.");

function signOut(message) {
  token = null;
  sessionStorage.removeItem("token");
  for (const kind in newest) newest[kind] = null;
  $("dashboard").replaceChildren();
  $("paused").togglePopover(false);
  $("toast").togglePopover(false);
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

onClick("[data-post]", postAction);

onClick("#paused", () => {
  for (const part of document.querySelectorAll("[data-live]:not([data-live=''])")) part.dataset.live = "held";
  for (const part of document.querySelectorAll(".held")) holdHeight(part);
  refresh({ byUser: true });
});

// An expired token leaves the address as it is, so that a shared link still works after signing in.
const clearAddress = () => history.replaceState(null, "", location.pathname);
onClick("#sign-out", () => (clearAddress(), signOut("")));

onSubmit("sign-in", (form) => {
  token = $("token").value.trim();
  sessionStorage.setItem("token", token);
  form.reset();
  refresh();
});

addEventListener("popstate", () => {
  if (!token && !location.hash) return clearAddress();
  announce("navigated");
  refresh({ byUser: true });
});

on("visibilitychange", () => !document.hidden && token && refresh());
addEventListener("hashchange", () => (token = takeToken()) && refresh());

fill($("dashboard"));
if (token) $("sign-in").hidden = true;
queueMicrotask(() => poll(0)); // After the rest of the module has run.
