const filter = document.getElementById("filter");
// The source lines always stay, so that every link has a target.
const rows = [...document.querySelectorAll("section:not(#lines, #sensitive) tbody tr, article")];
const texts = rows.map((row) => row.textContent.toLowerCase());
const folds = [...document.querySelectorAll("details")];

filter.addEventListener("input", () => {
  const words = filter.value.toLowerCase().replaceAll("https://", "").split(/\s+/).filter(Boolean);
  rows.forEach((row, index) => (row.hidden = !words.every((word) => texts[index].includes(word))));
  for (const fold of folds.filter((fold) => !fold.closest("#lines"))) {
    fold.open = words.some((word) => fold.textContent.toLowerCase().includes(word));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  document.getElementById("matches").value = words.length ? `${shown} of ${rows.length} rows` : "";
});

// Not every browser opens a fold to show the target of a link.
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  const fold = link && document.querySelector(link.hash).closest("section").querySelector(":scope > details");
  if (fold) fold.open = true;
});

addEventListener("beforeprint", () => folds.forEach((fold) => (fold.open = true)));
