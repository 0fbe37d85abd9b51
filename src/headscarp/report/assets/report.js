// The hazard switch, and sorting by a table's headings.
document.getElementById("hazard").addEventListener("change", (event) => {
  for (const section of document.querySelectorAll("[data-hazard]")) {
    section.hidden = Number(section.dataset.hazard) !== event.target.selectedIndex;
  }
});

for (const heading of document.querySelectorAll(".sortable th")) {
  const sort = () => {
    const table = heading.closest("table");
    const sign = heading.ariaSort === "descending" ? 1 : -1;
    const text = (row) => row.cells[heading.cellIndex].textContent;
    const order = heading.classList.contains("number")
      ? (a, b) => parseFloat(text(a)) - parseFloat(text(b))
      : (a, b) => text(a).localeCompare(text(b));
    const rows = [...table.tBodies[0].rows].sort((a, b) => !text(a) - !text(b) || sign * order(a, b));
    table.tBodies[0].append(...rows);
    for (const other of table.querySelectorAll("th")) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
  };
  heading.tabIndex = 0;
  heading.addEventListener("click", sort);
  heading.addEventListener("keydown", (event) => event.key === "Enter" && sort());
}
