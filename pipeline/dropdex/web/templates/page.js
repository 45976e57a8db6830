// The server renders and escapes all HTML. This script polls for it, and acts on the user's input.
// It follows live.js in one module.
const REFRESH_MS = 2000;
const element = (tag, className = "", textContent = "") => Object.assign(document.createElement(tag), { className, textContent });
const newest = {}; // The last request of each kind, so that a slow response never replaces a later one.
let token = takeToken();
let chunkStart = null; // Null shows the marked passage, or else the beginning.
let searched = ""; // The query and scope whose hits are shown.
let drawerShown = false;
let lastResponseAt = new Date();

class ApiError extends Error {}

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
  const [{ html, error }] = await Promise.all([fetchLatest("dashboard", `page/dashboard?${query}`, null, 15), showFile(byUser)]);
  if (html) {
    $("sign-in").hidden = true;
    lastResponseAt = new Date();
    update($("dashboard"), html, byUser);
    keepProposalsPage();
    showSearch();
  }
  if ((html || error) && $("summary")) showConnection(error);
  else if (error && token) $("refused").textContent = errorText(error);
  showTimes();
}

/** When the last page of proposals is emptied, stay on the one before, even if a new proposal fills it again. */
function keepProposalsPage() {
  const url = new URL(location);
  const { pages } = $("proposals").dataset;
  if (Number(url.searchParams.get("proposals")) > Number(pages)) {
    url.searchParams.set("proposals", pages);
    history.replaceState(history.state, "", url);
  }
}

async function showFile(byUser) {
  const address = new URLSearchParams(location.search);
  const path = address.get("file");
  if (path === null) {
    newest.file = null; // A response that is still on its way must not open the drawer.
    return $("drawer").close();
  }
  const query = new URLSearchParams({ path, mark: address.get("mark") ?? "", ...(chunkStart && { start: chunkStart }) });
  const { html, error } = await fetchLatest("file", `page/file?${query}`, null, 15);
  // The "close" event is delivered later than the closing. A response in between must not reopen the drawer.
  if (drawerShown && !$("drawer").open) return;
  if (html) update($("file"), html, byUser);
  else if (error && (error.code === "no_such_file" || !drawerShown)) showError($("file"), error); // An outage keeps the text.
  if ((html || error?.code === "no_such_file" || (error && $("summary"))) && !drawerShown) {
    drawerShown = true;
    $("drawer").showModal();
    $("file").querySelector(".marked")?.scrollIntoView({ block: "center" });
  }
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
  chunkStart = null;
  return refresh({ byUser: true });
}

function goTo(id) {
  if (!$(id)) return;
  Object.assign($(id), { tabIndex: -1 }).focus({ preventScroll: true });
  $(id).scrollIntoView();
}

function setFilter(query) {
  clearTimeout($("find").timer); // The delayed update from earlier typing would return to page 1.
  $("find").value = query.get("find") ?? "";
}

async function postAction(button, byKeyboard) {
  const { post, scope, fact, replaces, done } = button.dataset;
  button.setAttribute("aria-busy", "true");
  const body = { id: fact, replaces, scopes: scope && [decodeURIComponent(scope)] };
  const message = await callApi(post, body).then(() => done, errorText);
  const toast = Object.assign($("toast"), { textContent: message });
  toast.togglePopover(false); // Showing it again puts it above the drawer.
  toast.togglePopover(true);
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => toast.togglePopover(false), message === done ? 2500 : 8000);
  // By now the mouse may be on another row's button, which must stay where it is.
  const row = $(button.id)?.closest("li, tr");
  row?.classList.add("done");
  await refresh({ byUser: byKeyboard || !row, fresh: true });
  if (message !== done) row?.classList.remove("done");
  button.removeAttribute("aria-busy");
}

/** Show the hits for the query in the address, unless they are shown already. */
async function showSearch() {
  const address = new URLSearchParams(location.search);
  const [query, scope] = [address.get("q") ?? "", address.get("scope") ?? ""];
  const key = query && JSON.stringify([query, scope]);
  if (searched === key) return;
  searched = key;
  newest.search = null;
  const hits = $("hits");
  hits.ariaBusy = query ? "true" : null;
  if (!query) return hits.replaceChildren();
  [$("query").value, $("scope").value] = [query, scope];
  if (!hits.firstChild) hits.append(element("p", "empty", "Searching…"));
  const { html, error } = await fetchLatest("search", "page/search", { query, scopes: scope ? [scope] : null });
  if (html) fill(hits, html);
  else if (error) showError(hits, error);
  if (html || error) hits.ariaBusy = null;
}

function uploadPicked() {
  const folder = $("folder").value.split("/").map((name) => name.trim()).filter(Boolean);
  const queue = [...$("picked").files].map((file) => {
    const job = { file, path: [...folder, file.name], row: $("uploads").appendChild(element("li")) };
    showUpload(job, "pending", "waiting");
    return job;
  });
  if (!queue.length) return $("picked").click();
  $("picked").value = "";
  // A browser opens six connections to a host, and polling needs some of them.
  for (let lane = 0; lane < 3; lane++) (async () => { while (queue.length) await upload(queue.shift()); })();
}

async function upload(job, overwrite = false) {
  showUpload(job, "pending", "uploading and indexing");
  try {
    if (job.path.some((name) => /^\.\.?$/.test(name))) throw new ApiError("A folder cannot be named . or ..");
    const url = `v1/files/${job.path.map(encodeURIComponent).join("/")}?overwrite=${overwrite}`;
    const { state, problem, warnings } = JSON.parse(await callApi(url, job.file, 3600));
    const causes = [problem, ...warnings].filter(Boolean).map(({ message, remedy }) => `${message} ${remedy}`);
    showUpload(job, state, state === "indexed" ? "searchable" : state, causes.join(" "));
  } catch (error) {
    const cause = error instanceof ApiError ? error.message : "It could not be sent. It may be a folder, or the watcher is not responding.";
    showUpload(job, "failed", "not saved", cause);
    if (error.code === "file_exists") job.row.appendChild(element("button", "", "Overwrite")).onclick = () => upload(job, true);
  }
  if ($("summary")) refresh({ fresh: true });
}

function showUpload({ row, path }, state, label, cause = "") {
  row.replaceChildren(element("bdi", "path", path.join("/")), element("span", `state ${state}`, label), element("span", "quiet", cause));
}

function signOut(message) {
  token = null;
  searched = "";
  sessionStorage.removeItem("token");
  for (const kind in newest) newest[kind] = null;
  $("dashboard").replaceChildren();
  $("file").replaceChildren();
  $("drawer").close();
  document.title = "dropdex";
  $("refused").textContent = message;
  $("sign-in").hidden = false;
  $("token").focus();
}

document.addEventListener("click", async (event) => {
  if (event.target === $("drawer") && event.offsetX < 0) return $("drawer").close();
  const control = event.target.closest("button, a[href^='?']");
  if (!control || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (control.id === "sign-out") signOut("");
  // Ignore the second click of a double click: by then, another row's button may be under the pointer.
  else if (control.dataset.post) event.detail < 2 && !control.ariaBusy && postAction(control, !event.detail);
  else if (control.dataset.start) {
    chunkStart = control.dataset.start;
    await showFile(true);
    goTo("chunks");
  } else if (control.href) {
    event.preventDefault();
    const to = new URL(control.href).searchParams;
    const keys = "file" in control.dataset ? ["file", "mark"] : ["state", "find", "page", "proposals"];
    if ("file" in control.dataset) $("drawer").opener = control.id;
    else setFilter(to);
    await navigate(Object.fromEntries(keys.map((key) => [key, to.get(key)])));
    if (control.dataset.show) goTo(control.dataset.show);
  }
});

document.addEventListener("submit", (event) => {
  if (event.target.method === "dialog") return;
  event.preventDefault();
  if (event.target.id === "upload") return uploadPicked();
  if (event.target.id === "search") {
    searched = "";
    navigate({ q: $("query").value, scope: $("scope").value.trim() }, { replace: true });
    return showSearch();
  }
  token = $("token").value.trim();
  sessionStorage.setItem("token", token);
  event.target.reset();
  refresh();
});

document.addEventListener("input", ({ target }) => {
  if (target.id === "query" && !target.value) navigate({ q: "", scope: "" }, { replace: true });
  if (target.id !== "find") return;
  clearTimeout(target.timer);
  target.timer = setTimeout(() => navigate({ find: target.value, page: "" }, { replace: true }), 150);
});

document.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());

document.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault(); // Otherwise the browser would leave the page to show the file.
  if (!$("upload")) return;
  $("picked").files = event.dataTransfer.files;
  $("folder").focus();
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
  event.preventDefault();
  $("query")?.focus();
});

$("drawer").addEventListener("close", () => {
  drawerShown = false;
  newest.file = null;
  $("file").replaceChildren();
  // The browser cannot restore the focus if a refresh replaced the link. Keep it if the user has moved it since.
  if (!document.activeElement.matches("input")) $($("drawer").opener)?.focus();
  if (!$("summary") || !new URLSearchParams(location.search).has("file")) return;
  if (history.state?.openedFile) history.back(); // Otherwise the entry that opened it would stay behind.
  else navigate({ file: "", mark: "" }, { replace: true });
});

addEventListener("popstate", () => {
  chunkStart = null;
  if ($("find")) setFilter(new URLSearchParams(location.search));
  refresh({ byUser: true });
});

document.addEventListener("visibilitychange", () => !document.hidden && token && refresh());
addEventListener("hashchange", () => (token = takeToken()) && refresh());

fill($("dashboard"));
if (token) $("sign-in").hidden = true;
for (let ticks = 0; ; ticks++) {
  // A hidden tab polls less often, only to update its title and icon.
  if (token && (!document.hidden || ticks % 15 === 0)) await refresh();
  if (!$("summary")) $("sign-in").hidden = false;
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
}
