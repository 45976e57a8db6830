// The search form and its hits.
let searched = ""; // The query and scope whose hits are shown.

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

on("refreshed", showSearch);
on("signedout", () => (searched = ""));
on("input", ({ target }) => target.id === "query" && !target.value && navigate({ q: "", scope: "" }, { replace: true }));

onSubmit("search", () => {
  searched = "";
  navigate({ q: $("query").value, scope: $("scope").value.trim() }, { replace: true });
  showSearch();
});

on("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
  event.preventDefault();
  $("query")?.focus();
});
