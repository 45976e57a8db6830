// The upload form, and a row for each file that is sent.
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

onSubmit("upload", uploadPicked);
on("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());

on("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault(); // Otherwise the browser would leave the page to show the file.
  if (!$("upload")) return;
  $("picked").files = event.dataTransfer.files;
  $("folder").focus();
});
