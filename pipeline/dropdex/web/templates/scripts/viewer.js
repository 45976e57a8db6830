// The picture of a page in the file panel, and the download of the original.
const SLOW_MS = 1000; // Finding a passage on a scan takes seconds, so the bare page is shown meanwhile.
const HIGHLIGHT = 0xff6ee8ff; // Highlighted white paper, as a canvas stores it.

async function fetchBytes(url, seconds) {
  const response = await fetch(url, { headers: { authorization: `Bearer ${token}` }, signal: AbortSignal.timeout(seconds * 1000) });
  if (response.ok) return response.blob();
  const { error } = await response.json();
  throw new ApiError(`${error.message} ${error.remedy}`);
}

async function fetchPicture(source, page, mark) {
  const blob = await fetchBytes(`v1/page?${new URLSearchParams({ source, page, mark })}`, 70);
  const src = await new Promise((resolve) => Object.assign(new FileReader(), { onload: ({ target }) => resolve(target.result) }).readAsDataURL(blob));
  const picture = Object.assign(new Image(), { src, alt: `Page ${page}` });
  await picture.decode();
  return picture;
}

async function showPage(page) {
  const viewer = $("cited");
  const { path, mark, pages } = viewer.dataset;
  const [source, ticket] = [decodeURIComponent(path), (viewer.ticket = {})];
  const [previous, next] = viewer.querySelectorAll("nav [data-page]");
  [previous.dataset.page, previous.disabled, next.dataset.page, next.disabled] = [page - 1, page <= 1, page + 1, page >= pages];
  const [label, frame] = [$("cited-label"), $("cited-frame")];
  const show = (content, doing = "") => {
    if (viewer.ticket !== ticket) return;
    label.textContent = `Page ${page} of ${pages}${doing}`;
    if (content) frame.replaceChildren(content);
  };
  viewer.classList.add("open");
  show(null, " · drawing…");
  const bare = mark.split("-")[0];
  const showBare = () => fetchPicture(source, page, bare).then((picture) => show(picture, " · finding the passage…"), () => {});
  const timer = bare !== mark && setTimeout(showBare, SLOW_MS);
  const content = await fetchPicture(source, page, mark).catch((error) => element("p", "empty", errorText(error)));
  clearTimeout(timer);
  show(content);
  if (viewer.ticket === ticket) viewer.ticket = true;
  if (content.isConnected && content.src && page === Number(viewer.dataset.cited)) showHighlight(content);
}

/** Scroll to where the highlight starts, if that is out of sight. */
function showHighlight(picture) {
  const { naturalWidth: width, naturalHeight: height } = picture;
  const canvas = new OffscreenCanvas(width, height).getContext("2d");
  canvas.drawImage(picture, 0, 0);
  const row = new Uint32Array(canvas.getImageData(0, 0, width, height).data.buffer).indexOf(HIGHLIGHT) / width;
  const top = picture.getBoundingClientRect().top + (row / height) * picture.height;
  if (row >= 0 && top > innerHeight * 0.7) $("drawer").scrollBy(0, top - innerHeight * 0.4);
}

on("fileshown", () => $("cited")?.dataset.cited && !$("cited").ticket && showPage(Number($("cited").dataset.cited)));
onClick("#cited [data-page]", (button) => showPage(Number(button.dataset.page)));
onClick("#cited img", (picture) => picture.classList.toggle("whole"));

// A link could not send the token. The type keeps the browser from ever showing the file.
onClick("[data-download]", async (button) => {
  if (button.ariaBusy) return;
  const path = decodeURIComponent(button.dataset.download);
  button.ariaBusy = "true";
  try {
    const href = URL.createObjectURL(await fetchBytes(`v1/files/${path.split("/").map(encodeURIComponent).join("/")}`, 3600));
    Object.assign(element("a"), { href, download: path.split("/").pop() }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    showToast(errorText(error), 8);
  }
  button.ariaBusy = null;
});
