// The search form and its hits.
let searched = ""; // The query and scope whose hits are shown.
let arriving = new URLSearchParams(location.search).has("q"); // The page was opened by a link to a search.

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
  [$("query").value, $("scope").value] = [query, query ? scope : $("scope").value];
  holdHeight(hits);
  if (!query) return hits.replaceChildren();
  hits.replaceChildren(element("p", "empty", "Searching…"));
  if (arriving && !scrollY) goTo("search");
  arriving = false;
  const { html, error } = await fetchLatest("search", "page/search", { query, scopes: scope ? [scope] : null });
  if (!html && !error) return;
  changeInPlace([hits], () => {
    html ? fill(hits, html) : showError(hits, error);
    hits.ariaBusy = null;
  });
}

on("refreshed", showSearch);
on("signedout", () => (searched = ""));
on("input", ({ target }) => target.id === "query" && !target.value && navigate({ q: "", scope: "" }, { replace: true }));

onSubmit("search", () => {
  const [q, scope] = [$("query").value, $("scope").value.trim()];
  navigate({ q, scope }, { replace: searched === JSON.stringify([q, scope]) });
  searched = "";
  showSearch();
});

on("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
  event.preventDefault();
  $("query")?.focus();
});
