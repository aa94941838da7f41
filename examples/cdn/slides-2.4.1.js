// Stands in for a library on https://cdn.example, so that the hash in the corrected shop is a real one.
for (const list of document.querySelectorAll("[data-slides]")) {
  setInterval(() => list.append(list.firstElementChild), 5000);
}
