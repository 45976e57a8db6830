// The filters and the pages of the lists.
const FILTERS = { find: "page", fact: "facts" }; // Each filter's input, and its list's page number in the address.

function setFilters(query) {
  for (const input of Object.keys(FILTERS).map($).filter(Boolean)) {
    clearTimeout(input.timer); // The delayed update from earlier typing would return to page 1.
    input.value = query.get(input.id) ?? "";
  }
}

onClick("a[href^='?']:not([data-file])", async (link, { detail }) => {
  // The link may be older than the address, so only what belongs to its own list is taken from it.
  const keys = { proposals: ["proposals"], saved: ["fact", "facts"] }[link.dataset.show] ?? ["state", "find", "page"];
  const to = new URL(link.href).searchParams;
  const shown = navigate(Object.fromEntries(keys.map((key) => [key, to.get(key)])));
  setFilters(new URLSearchParams(location.search));
  await shown;
  if (!link.dataset.show) return;
  if (!link.closest(".pager")) return goTo(link.dataset.show);
  // The focus stays on Next, so that the keyboard can turn the page again.
  $(link.id)?.focus({ preventScroll: true });
  $(link.dataset.show).scrollIntoView();
  if (!detail) $(link.id)?.scrollIntoView({ block: "nearest" });
});

on("input", ({ target }) => {
  if (!Object.hasOwn(FILTERS, target.id)) return;
  clearTimeout(target.timer);
  target.timer = setTimeout(() => navigate({ [target.id]: target.value, [FILTERS[target.id]]: "" }, { replace: true }), 150);
});

addEventListener("popstate", () => setFilters(new URLSearchParams(location.search)));
