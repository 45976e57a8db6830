// The panel that shows one file.
let chunkStart = null; // Null shows the marked passage, or else the beginning.
let drawerShown = false;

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
  // The picture of a version that was withdrawn goes at once, whatever that moves.
  const withdrawn = $("cited")?.querySelector("img") && !html?.includes(`data-mark="${$("cited").dataset.mark}"`);
  if (html) update($("file"), html, byUser || withdrawn);
  else if (error && (error.code === "no_such_file" || !drawerShown)) showError($("file"), error); // An outage keeps the text.
  if ((html || error?.code === "no_such_file" || (error && $("summary"))) && !drawerShown) {
    drawerShown = true;
    $("drawer").showModal();
    // A PDF opens at its picture, and any other file at the passage's text.
    if (!$("cited")?.dataset.cited) $("file").querySelector(".marked")?.scrollIntoView({ block: "center" });
  }
  if (html) announce("fileshown");
  // The panel covers the page's own banner.
  if ((html || error) && $("drawer-offline")) {
    const message = error ? `${errorText(error)} Last updated at ${lastResponseAt.toLocaleTimeString()}.` : "";
    if ($("drawer-offline").textContent !== message) Object.assign($("drawer-offline"), { textContent: message, hidden: !error });
  }
}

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

refreshers.push(showFile);
on("navigated", () => (chunkStart = null));

on("signedout", () => {
  $("file").replaceChildren();
  $("drawer").close();
});

on("click", (event) => event.target === $("drawer") && event.offsetX < 0 && $("drawer").close());

onClick("a[data-file]", (link) => {
  const to = new URL(link.href).searchParams;
  $("drawer").opener = link.id;
  navigate({ file: to.get("file"), mark: to.get("mark") });
});

onClick("[data-start]", async (button) => {
  chunkStart = button.dataset.start;
  await showFile(true);
  goTo("chunks");
});
