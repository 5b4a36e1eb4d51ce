// Tables sort, filter and export what is shown. Ticking a run shows its rows and curves.
const collator = new Intl.Collator("en", { numeric: true });

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const direction = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentNode.cells) other.ariaSort = null;
  header.ariaSort = direction > 0 ? "ascending" : "descending";
  const key = (row) => {
    const cell = row.cells[header.cellIndex];
    return cell.dataset.sort ?? cell.textContent;
  };
  const order = (a, b) => {
    // What is empty or undefined goes last in both directions.
    if (a === "" || b === "") return (a === "") - (b === "");
    return direction * (isNaN(a - b) ? collator.compare(a, b) : a - b);
  };
  body.append(...[...body.rows].sort((a, b) => order(key(a), key(b))));
}

function addFilters(bar, rows) {
  const search = bar.querySelector("input");
  const menus = [...bar.querySelectorAll("select")];
  const value = (row, menu) => row.cells[menu.dataset.column].textContent;
  for (const menu of menus) {
    const values = new Set(rows.map((row) => value(row, menu)).filter(Boolean));
    menu.append(...[...values].sort(collator.compare).map((text) => new Option(text)));
  }
  bar.addEventListener("input", () => {
    const words = search.value.toLowerCase().split(/\s+/);
    for (const row of rows) {
      const text = [...row.cells].map((cell) => cell.textContent.toLowerCase()).join(" ");
      const chosen = menus.every((menu) => !menu.selectedIndex || menu.value === value(row, menu));
      row.hidden = !(chosen && words.every((word) => text.includes(word)));
    }
  });
}

// Each row is one line of its file. LaTeX may spread them over several tables, and repeat them all
// for further columns.
function withoutHidden(file, rows) {
  let place = 0;
  const kept = (lines) => lines.replace(/.*\n/g, (line) => (rows[place++ % rows.length].hidden ? "" : line));
  if (!file.startsWith("\\begin")) return file.replace(/(?<=\n)[^]*/, kept);
  const tables = file.replace(/(?<=\\midrule\n)[^]*?(?=\\bottomrule)/g, kept).split("\n\n");
  const [first = "", ...rest] = tables.filter((table) => !table.includes("\\midrule\n\\bottomrule"));
  return [first.replace(" (continued)", ""), ...rest].join("\n\n");
}

function exportWhatIsShown(link, rows) {
  const [type, encoded] = link.href.split(";base64,");
  link.addEventListener("click", () => {
    const whole = new TextDecoder().decode(Uint8Array.from(atob(encoded), (c) => c.charCodeAt(0)));
    link.href = `${type};charset=utf-8,${encodeURIComponent(withoutHidden(whole, rows))}`;
  });
}

function chosenRuns(element) {
  const ticks = element.closest(".chapter")?.querySelectorAll("td input:checked") ?? [];
  return [...ticks].map((tick) => Number(tick.value)).sort((a, b) => a - b);
}

function showChosenRows(chapter) {
  const chosen = chosenRuns(chapter);
  for (const row of chapter.querySelectorAll("tr[data-runs]")) {
    row.hidden = !row.dataset.runs.split(" ").every((run) => chosen.includes(Number(run)));
  }
}

for (const header of document.querySelectorAll("th")) {
  header.addEventListener("click", () => sortBy(header));
}
for (const table of document.querySelectorAll("table")) {
  const figure = table.closest("figure");
  const rows = [...table.tBodies[0].rows];
  for (const bar of figure.querySelectorAll(".filters")) addFilters(bar, rows);
  for (const link of figure.querySelectorAll("figcaption a")) exportWhatIsShown(link, rows);
}
for (const chapter of document.querySelectorAll(".chapter")) {
  showChosenRows(chapter);
  chapter.addEventListener("change", () => showChosenRows(chapter));
}

// On paper, a table that cannot wrap into the page's width is shrunk to it.
const PAPER_WIDTH = 700;
addEventListener("beforeprint", () => {
  for (const part of document.querySelectorAll("details")) part.open = true;
  document.body.classList.add("printing");
  for (const table of document.querySelectorAll("table")) {
    table.style = "width: min-content";
    table.style = `zoom: ${Math.min(1, PAPER_WIDTH / (table.offsetWidth + 4))}`;
  }
});
addEventListener("afterprint", () => {
  document.body.classList.remove("printing");
  for (const table of document.querySelectorAll("table")) table.style = "";
});
