// The button that keeps a search and one of its passages as a check.

onClick("[data-keep]", async (button) => {
  if (button.ariaBusy) return;
  const address = new URLSearchParams(location.search);
  const [scope, selection] = [address.get("scope"), getSelection()];
  const body = {
    query: address.get("q"),
    scopes: scope ? [scope] : null,
    source: decodeURIComponent(button.dataset.source),
    id: button.dataset.keep,
    selected: button.closest("li").contains(selection.anchorNode) ? selection.toString() : "",
  };
  button.ariaBusy = "true";
  try {
    const kept = JSON.parse(await callApi("page/check", body));
    const evidence = [kept.evidence].flat().join(" ");
    const shown = evidence.length > 200 ? `${evidence.slice(0, 200)}…` : evidence;
    showToast(`${kept.new ? "Kept" : "Already kept"} as line ${kept.line} of checks.jsonl. It needs: “${shown}”`, 8);
  } catch (error) {
    showToast(errorText(error), 20);
  }
  button.ariaBusy = null;
});
