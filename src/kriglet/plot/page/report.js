// Numbers sort by value and come before text. Empty cells stay last in both directions.
const collator = new Intl.Collator(undefined, { numeric: true });

function sortBy(heading) {
  const table = heading.closest("table");
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.children) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";

  const entries = Array.from(table.tBodies[0].rows, (row) => {
    const text = row.cells[heading.cellIndex].textContent;
    const kind = text === "" ? 2 : Number.isNaN(Number(text)) ? 1 : 0;
    return { row, text, kind };
  });
  entries.sort(
    (a, b) => a.kind - b.kind || sign * (a.kind ? collator.compare(a.text, b.text) : a.text - b.text),
  );
  table.tBodies[0].replaceChildren(...entries.map((entry) => entry.row));
}

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => sortBy(heading));
}
