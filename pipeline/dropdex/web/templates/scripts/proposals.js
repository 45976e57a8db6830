// The list of proposed facts.

/** When the last page of proposals is emptied, stay on the one before, even if a new proposal fills it again. */
function keepProposalsPage() {
  const url = new URL(location);
  const { pages } = $("proposals-heading").dataset;
  if (Number(url.searchParams.get("proposals")) > Number(pages)) {
    url.searchParams.set("proposals", pages);
    history.replaceState(history.state, "", url);
  }
}

on("refreshed", keepProposalsPage);
