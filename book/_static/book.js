// On a phone the list of sections is a drawer, which would stay open over the section that was chosen.
document.addEventListener("click", (event) => event.target.closest("dialog a[href^='#']")?.closest("dialog").close());

addEventListener("beforeprint", () =>
  document.querySelectorAll("details[class^=result-]").forEach((result) => (result.open = true)),
);

document.addEventListener("DOMContentLoaded", () => {
  if (typeof Search === "undefined") return;
  // Sphinx looks for a word's stem, such as "ancestri", and failing that shows the page's top: its download menu.
  const summarise = Search.makeSearchSummary;
  Search.makeSearchSummary = (html, stems, anchor) =>
    summarise(
      html.replace(' role="main"', "").replace("<article ", '<article role="main" '),
      [...stems].map((stem) => (stem.length > 4 ? stem.slice(0, -1) : stem)),
      anchor,
    );
  // The theme loads Search on every page, so Sphinx takes each for the list of results and marks nothing.
  if (!location.pathname.endsWith("/search.html")) SphinxHighlight.highlightSearchWords();
});
