// The filter and the pages of the file list.
function setFilter(query) {
  clearTimeout($("find").timer); // The delayed update from earlier typing would return to page 1.
  $("find").value = query.get("find") ?? "";
}

onClick("a[href^='?']:not([data-file])", async (link) => {
  const to = new URL(link.href).searchParams;
  setFilter(to);
  await navigate(Object.fromEntries(["state", "find", "page", "proposals"].map((key) => [key, to.get(key)])));
  if (link.dataset.show) goTo(link.dataset.show);
});

on("input", ({ target }) => {
  if (target.id !== "find") return;
  clearTimeout(target.timer);
  target.timer = setTimeout(() => navigate({ find: target.value, page: "" }, { replace: true }), 150);
});

addEventListener("popstate", () => $("find") && setFilter(new URLSearchParams(location.search)));
