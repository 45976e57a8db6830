// The upload form, and a row for each file from when it is chosen until it is searchable.
const UPLOAD_LANES = 3; // A browser opens six connections to a host, and polling needs some of them.
const UPLOAD_ATTEMPTS = 3; // Sending a file again is safe, because the same bytes change nothing.
const RECHECK_MS = 10000; // For a row whose file is searchable. The others are checked at each refresh.
const UPLOAD_PHASES = {
  chosen: ["skipped", "chosen"],
  waiting: ["pending", "waiting"],
  sending: ["pending", "uploading"],
  clash: ["warning", "name taken"],
  unsure: ["warning", "not confirmed"],
  refused: ["failed", "not saved"],
  skipped: ["skipped", "not sent"],
  gone: ["skipped", "moved or removed"],
}; // In the last phase, "saved", a row shows its file's state.
let uploads = []; // Each has a `path` and a `phase`, and its `file` until it is saved or the page is reloaded.
const changedUploads = new Set(); // They are drawn together, since a folder may have thousands.
let uploadList = null;
let lanesInUse = 0;
let uploadsPaused = false; // The watcher did not answer, so the other files wait for it.

const inPhase = (...phases) => uploads.filter(({ phase }) => phases.includes(phase));
const isHidden = (path) => /(^|\/)\./.test(path);
const isUnsent = (job) => job.file && job.phase !== "refused";

function addUpload(job) {
  uploads.push(Object.assign(job, { row: Object.assign(element("li"), { tabIndex: -1 }) }));
  uploadList.append(job.row);
  drawUpload(job);
}

function dropUploads(jobs) {
  const dropped = new Set(jobs);
  const hadFocus = jobs.some(({ row }) => row.contains(document.activeElement));
  for (const { row } of jobs) row.remove();
  uploads = uploads.filter((job) => !dropped.has(job));
  if (hadFocus) $("folder").focus({ preventScroll: true });
  drawTally();
}

function uploadState({ phase, report }) {
  return UPLOAD_PHASES[phase] ?? [report.state, report.state === "indexed" ? "searchable" : report.state];
}

function uploadActions(job) {
  const skip = { Skip: () => showUpload(job, { phase: "skipped", file: null, lines: [] }) };
  if (job.phase === "clash") return { "Keep both": () => keepBoth(job), Overwrite: () => queueUpload(job, { overwrite: true }), ...skip };
  if (job.phase === "chosen") return skip;
  if (job.file && ["unsure", "refused"].includes(job.phase)) return { "Try again": () => queueUpload(job), ...skip };
  return job.phase === "saved" && job.replaced ? { "Restore the old file": (button) => undoOverwrite(job, button) } : {};
}

function showUpload(job, changes = {}) {
  if (!changedUploads.size) requestAnimationFrame(drawChangedUploads);
  changedUploads.add(Object.assign(job, changes));
}

function drawChangedUploads() {
  const jobs = [...changedUploads];
  changedUploads.clear();
  if (!$("uploads-bar")) return;
  changeInPlace([$("uploads-bar"), ...jobs.map(({ row }) => row)], () => (jobs.forEach(drawUpload), drawTally()));
}

function drawUpload(job) {
  const { row, path, report, phase, lines = [] } = job;
  const [[state, label], actions] = [uploadState(job), Object.entries(uploadActions(job))];
  const problems = phase === "saved" ? [report.problem, ...report.warnings].filter((each) => each && each.code !== "pending") : [];
  const notes = [...problems.map(({ message, remedy }) => `${message} ${remedy}`), ...lines];
  const shown = JSON.stringify([path, label, notes, actions]);
  if (shown === job.shown) return;
  job.shown = shown;
  const text = element("div");
  text.append(pathElement(path), " ", element("span", `state ${state}`, label), ...notes.map((note) => messageElement("quiet", note)));
  if (row.contains(document.activeElement)) row.focus({ preventScroll: true }); // Its button is about to go.
  // Ignore the second click of a double click: by then, another button may be under the pointer.
  const button = ([name, act]) => Object.assign(element("button", "", name), { onclick: (event) => event.detail < 2 && act(event.target) });
  row.replaceChildren(text, ...actions.map(button));
}

function drawTally() {
  const counts = {};
  for (const [, label] of uploads.map(uploadState)) counts[label] = (counts[label] ?? 0) + 1;
  const tally = Object.entries(counts).map(([label, count]) => `${count.toLocaleString()} ${label}`);
  $("uploads-tally").textContent = tally.join(", ") + (counts.chosen ? ". Press Upload to send." : "");
  $("uploads-bar").hidden = !uploads.length;
  $("for-all").hidden = uploads.length < 2;
  $("keep-all").disabled = $("overwrite-all").disabled = !inPhase("clash").length;
}

/** Takes [path, file] pairs, and a null in place of a file that cannot be read. Hidden files would not be indexed. */
function chooseFiles(found) {
  const shown = found.filter(([path]) => !isHidden(path));
  const paths = new Set(shown.map(([path]) => path));
  const again = ({ path, phase, file, chosenAs }) => !file && phase !== "saved" && paths.has(chosenAs ?? path);
  dropUploads(uploads.filter(again));
  for (const [path, file] of shown) {
    const lines = [file ? sizeText(file.size) : "The browser cannot read it."];
    addUpload({ path, chosenAs: path, file, lines, phase: file ? "chosen" : "refused" });
  }
  drawTally();
  if (shown.length < found.length) showToast(`Hidden files or folders left out: ${found.length - shown.length}.`, 8);
  else if (!found.length) showToast("That folder has no files.", 8);
  uploadList.scrollTop = uploadList.scrollHeight;
  uploadList.scrollIntoView({ block: "nearest" });
}

async function filesBelow(entry) {
  const path = entry.fullPath.slice(1);
  const call = (object, method) => new Promise((resolve, reject) => object[method](resolve, reject));
  try {
    if (entry.isFile) return [[path, await call(entry, "file")]];
    if (isHidden(path)) return [[path, null]];
    const [reader, children] = [entry.createReader(), []];
    for (let batch; (batch = await call(reader, "readEntries")).length; ) children.push(...batch); // A hundred at a time.
    children.sort((one, other) => one.name.localeCompare(other.name));
    return (await Promise.all(children.map(filesBelow))).flat();
  } catch {
    return [[path, null]];
  }
}

async function uploadChosen(form) {
  const jobs = inPhase("chosen");
  if (!jobs.length) return $("picked").click();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const folder = typedFolder($("folder"));
  const confirmed = await confirmFolders(jobs.map(({ path }) => joinPath(folder, path))).catch((error) => showToast(errorText(error), 8));
  form.ariaBusy = null;
  confirmed?.paths.forEach((path, at) => queueUpload(jobs[at], { path, inNewFolder: confirmed.made.delete(folderOf(path)) }));
}

function queueUpload(job, changes) {
  showUpload(job, { phase: "waiting", lines: [], attempts: 0, ...changes });
  sendWaiting();
}

// Another row may take a free name meanwhile, so it is asked for only when this row's turn comes.
const keepBoth = (job) => queueUpload(job, { beside: job.path });

async function sendWaiting() {
  if (lanesInUse >= UPLOAD_LANES) return;
  lanesInUse++;
  let sent = false;
  for (let job; !uploadsPaused && token && (job = uploads.find(({ phase }) => phase === "waiting")); sent = true) await sendUpload(job);
  if (!--lanesInUse && sent && !uploadsPaused && token) refresh({ fresh: true });
}

async function sendUpload(job) {
  const { file, beside, overwrite = false } = job;
  const describe = async (path) => (await postJson("page/files", { paths: [path] }))[0];
  showUpload(job, { phase: "sending", lines: [], attempts: job.attempts + 1 });
  try {
    if (beside) Object.assign(job, { path: (await describe(beside))?.free_path ?? beside, beside: null });
    // The row then follows the indexing by itself, so a watcher that stops meanwhile hides nothing.
    const url = `v1/files/${job.path.split("/").map(encodeURIComponent).join("/")}?overwrite=${overwrite}&wait=false`;
    const report = JSON.parse(await callApi(url, file, 3600));
    const replaced = overwrite && (await describe(job.path).catch(() => null))?.trashed;
    showUpload(job, { phase: "saved", report, replaced, file: null, lines: job.inNewFolder ? ["Its folder is new."] : [] });
  } catch (error) {
    const there = error.code === "file_exists" && (await describe(job.path).catch(() => null));
    if (there) showUpload(job, { phase: "clash", lines: clashLines(there, { size: file.size, modified: file.lastModified }) });
    else if (!token) showUpload(job, { phase: "waiting" }); // It is sent after the next sign-in.
    else if (error instanceof ApiError && !["timed_out", "internal_error"].includes(error.code)) {
      showUpload(job, { phase: "refused", lines: [error.message] });
    } else {
      uploadsPaused = true;
      const next = job.attempts < UPLOAD_ATTEMPTS ? "It is sent again when the watcher responds." : "The file may have changed since you chose it.";
      showUpload(job, { phase: "unsure", lines: [`No answer came, so it may or may not be saved. ${next}`] });
    }
  }
}

async function undoOverwrite(job, button) {
  if (!(await restoreFile(button, job.path, job.replaced))) return;
  showUpload(job, { replaced: null, checkAt: 0, lines: ["This is the old file again. Yours is in the trash."] });
  refresh({ fresh: true });
}

async function followUploads() {
  const due = inPhase("saved", "gone").filter(({ checkAt = 0 }) => checkAt <= Date.now());
  const jobs = due.sort((one, other) => (one.checkAt ?? 0) - (other.checkAt ?? 0)).slice(0, PATHS_PER_REQUEST);
  if (!jobs.length || !$("uploads")) return;
  const { html } = await fetchLatest("uploads", "page/files", { paths: jobs.map(({ path }) => path) }, 15);
  const show = (found, at) => {
    const checkAt = Date.now() + (!found || found.report.state === "indexed" ? RECHECK_MS : 0);
    showUpload(jobs[at], { phase: found ? "saved" : "gone", report: found?.report, checkAt });
  };
  if (html) JSON.parse(html).forEach(show);
}

/** A browser gives a reloaded page no access to the files, so only their rows can be kept. */
function rememberUploads() {
  const rows = uploads.map(({ path, chosenAs, phase, report, lines, replaced, ...job }) => {
    const row = { path, chosenAs, phase, report, replaced, lines };
    if (!isUnsent({ phase, ...job })) return row;
    const begun = phase === "sending" || phase === "unsure";
    const cause = `The page was reloaded before it was ${begun ? "confirmed" : "sent"}. Choose the file again.`;
    return { ...row, phase: begun ? "unsure" : "refused", lines: [cause] };
  });
  if (token && uploadList) sessionStorage.setItem("uploads", JSON.stringify([uploadList.dataset.viewer, rows]));
}

/** The list is new after a reload or a sign-in. Its rows come back only for the same viewer. */
function adoptUploadList(list) {
  const [viewer, rows] = uploadList ? [uploadList.dataset.viewer, uploads] : JSON.parse(sessionStorage.getItem("uploads") ?? "[]");
  [uploadList, uploads] = [list, []];
  if (viewer === list.dataset.viewer) for (const job of rows) addUpload(Object.assign(job, { shown: null }));
  drawTally();
}

on("refreshed", () => {
  if (!$("uploads")) return;
  if ($("uploads") !== uploadList) adoptUploadList($("uploads"));
  uploadsPaused = false;
  for (const job of inPhase("unsure")) if (job.file && job.attempts < UPLOAD_ATTEMPTS) showUpload(job, { phase: "waiting", lines: [] });
  for (let lane = 0; lane < UPLOAD_LANES; lane++) sendWaiting();
});

refreshers.push(followUploads);
on("signedout", () => sessionStorage.removeItem("uploads"));
on("visibilitychange", rememberUploads); // A phone may end a hidden page without another event.
addEventListener("pagehide", rememberUploads);
addEventListener("beforeunload", (event) => uploads.some(isUnsent) && event.preventDefault());

onSubmit("upload", uploadChosen);
onClick("[data-pick]", (button) => $(button.dataset.pick).click());

onClick("#keep-all, #overwrite-all", ({ id }) => {
  $("uploads-tally").focus({ preventScroll: true });
  for (const job of inPhase("clash")) id === "keep-all" ? keepBoth(job) : queueUpload(job, { overwrite: true });
});

onClick("#clear-uploads", () => {
  dropUploads(uploads.filter(({ phase }) => phase !== "waiting" && phase !== "sending"));
  $("folder").focus({ preventScroll: true });
});

on("change", ({ target }) => {
  if (!target.matches("#picked, #picked-folder")) return;
  chooseFiles([...target.files].map((file) => [file.webkitRelativePath || file.name, file]));
  target.value = "";
});

on("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());

on("drop", async (event) => {
  const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
  if (!items.length) return;
  event.preventDefault(); // Otherwise the browser would leave the page to show the file.
  if (!$("upload")) return $("summary") && showToast("This token may not add files.", 8);
  $("drawer").close();
  $("folder").focus();
  // The items can be read only until this handler first waits.
  const given = items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const found = await Promise.all(given.map(([entry, file]) => (entry?.isDirectory ? filesBelow(entry) : [[file.name, file]])));
  chooseFiles(found.flat());
});
