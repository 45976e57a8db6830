// Moves, removes and restores a file, and lists the trash. The questions are also those of uploads.js.
const PATHS_PER_REQUEST = 100;
const postJson = async (url, body) => JSON.parse(await callApi(url, body));
const folderOf = (path) => path.split("/").slice(0, -1).join("/");
const joinPath = (...parts) => parts.join("/").split("/").filter(Boolean).join("/");
const typedFolder = (input) => joinPath(...input.value.split(/[/\\]/).map((name) => name.trim().replace(/^\.$/, "")));
const pathIn = (button) => decodeURIComponent(button.dataset.path);

/** Each segment is isolated, so that a right-to-left name keeps its place in the path. */
function pathElement(path) {
  const shown = element("span", "path");
  const names = path.replace(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd").split(/(\/|\.[a-z0-9]+$)/i);
  shown.append(...names.map((name, at) => (at % 2 ? name : element("bdi", "", name))));
  return shown;
}

function sizeText(bytes) {
  const power = Math.min(Math.floor(Math.log10(bytes || 1) / 3), 3);
  return `${(bytes / 1000 ** power).toFixed(power && 1)} ${["bytes", "kB", "MB", "GB"][power]}`;
}

function clashLines(there, yours) {
  const date = (at) => new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const line = (label, { size, modified }) => `${label}: ${sizeText(size)}, modified ${date(modified)}`;
  return [line("There now", there), line("Yours", yours)];
}

/** Returns the index of the chosen answer, or -1. */
function askChoice(title, lines, answers) {
  const [dialog, heading] = [$("choice"), element("h2")];
  heading.append(...title);
  $("choice-text").replaceChildren(heading, ...lines.map((line) => element("p", "quiet", line)));
  const buttons = ["Cancel", ...answers].map((label, at) => Object.assign(element("button", "", label), { value: at }));
  buttons.at(-1).className = "primary";
  $("choice-answers").replaceChildren(...buttons);
  dialog.returnValue = "0";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue - 1)));
}

/** Asks before a folder is made beside one that is spelt nearly alike. Returns {paths, made}, or null if cancelled. */
async function confirmFolders(paths) {
  const folders = [...new Set(paths.map(folderOf))].filter(Boolean).sort();
  const found = [];
  for (let at = 0; at < folders.length; at += PATHS_PER_REQUEST) {
    found.push(...(await postJson("page/folders", { paths: folders.slice(at, at + PATHS_PER_REQUEST) })));
  }
  const doubts = folders.map((folder, at) => [folder, found[at].meant]).filter(([folder, meant]) => folder !== meant);
  let meant = new Map();
  if (doubts.length) {
    const [typed, other] = doubts[0];
    const more = doubts.length > 1 ? [`Your answer also applies to ${doubts.length - 1} more of the folders.`] : [];
    const answers = [`Create ${typed}`, `Use ${other || "the top folder"}`];
    const answer = await askChoice(["There is no folder ", pathElement(typed)], more, answers);
    if (answer < 0) return null;
    if (answer) meant = new Map(doubts);
  }
  const used = (folder) => meant.get(folder) ?? folder;
  return {
    paths: paths.map((path) => joinPath(used(folderOf(path)), path.split("/").at(-1))),
    made: new Set(folders.filter((folder, at) => found[at].is_new || found[at].meant !== used(folder)).map(used)),
  };
}

async function moveFile(source, typed) {
  const confirmed = await confirmFolders([typed]);
  if (!confirmed) return;
  const send = (target, overwrite) => postJson("v1/move", { source, target, overwrite, wait: false });
  const [target] = confirmed.paths;
  const moved = await send(target, false).catch(async (error) => {
    const [there, yours] = error.code === "file_exists" ? await postJson("page/files", { paths: [target, source] }) : [];
    if (!there || !yours) throw error;
    const answer = await askChoice([pathElement(target), " is there already"], clashLines(there, yours), ["Overwrite", "Keep both"]);
    return answer >= 0 && send(answer ? there.free_path : target, !answer);
  });
  if (!moved) return;
  $("mover").close();
  const address = new URL(location);
  address.searchParams.set("file", moved.path);
  history.replaceState(history.state, "", address);
  await showChange();
  showToast(confirmed.made.size ? "Moved, to a new folder." : "Moved.", 4);
}

/** The change was made in a dialog, so nobody is aiming at a row, and the lists may be drawn again. */
function showChange() {
  for (const list of document.querySelectorAll("#listing, #trash-list")) list.dataset.live = "held";
  return refresh({ byUser: true, fresh: true });
}

/** Returns whether it was done. */
async function changeFile(button, url, body, done) {
  button.ariaBusy = "true";
  const message = await callApi(url, body).then(() => done, errorText);
  showToast(message, message === done ? 4 : 8);
  button.ariaBusy = null;
  return message === done;
}

const restoreFile = (button, source, id) =>
  changeFile(button, "v1/restore", { source, id, wait: false }, "Restored. A file that it replaced is in the trash.");

async function showTrash(byUser) {
  if (!$("trash")) return;
  showTrash.byUser ||= byUser; // A poll may overtake the user's request.
  const { html } = await fetchLatest("trash", `page/trash?${new URLSearchParams({ find: $("trash-find").value })}`, null, 15);
  if (!html || !$("trash")) return;
  update($("trash-rows"), html, showTrash.byUser);
  showTrash.byUser = false;
  $("trash").hidden = !$("trash-find").value && !$("trash").querySelector("li");
}

refreshers.push(showTrash);
on("refreshed", () => $("trash-list") ?? showTrash(false));
on("input", ({ target }) => target.id === "trash-find" && showTrash(true));
onClick("#move-cancel", () => $("mover").close());

onClick("#move-file", (button) => {
  const source = ($("move").source = pathIn(button));
  [$("move-folder").value, $("move-name").value, $("move-refused").textContent] = [folderOf(source), source.split("/").at(-1), ""];
  $("mover").showModal();
});

onSubmit("move", async (form) => {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const [refused, folder] = [$("move-refused"), $("move-folder")];
  const target = joinPath(folder.value === folderOf(form.source) ? folder.value : typedFolder(folder), $("move-name").value.trim());
  refused.textContent = await moveFile(form.source, target).then(() => "", errorText);
  form.ariaBusy = null;
});

onClick("#remove-file", async (button) => {
  const source = pathIn(button);
  const effect = "Agents stop finding it at once. You can restore it from the trash for 30 days.";
  if ((await askChoice(["Remove ", pathElement(source), "?"], [effect], ["Remove"])) < 0) return;
  if (!(await changeFile(button, "v1/remove", { source }, "Removed. It is in the trash, at the end of this page."))) return;
  $("drawer").close();
  await showChange();
  if (document.activeElement === document.body) Object.assign($("files"), { tabIndex: -1 }).focus({ preventScroll: true });
});

// Ignore the second click of a double click: by then, another row's button may be under the pointer.
onClick("[data-restore]", async (button, { detail }) => {
  if (detail > 1 || button.ariaBusy || button.closest(".done, .gone")) return;
  if (await restoreFile(button, pathIn(button), button.dataset.restore)) button.closest("li").classList.add("done");
  $("drawer").open ? showChange() : refresh({ fresh: true });
});
