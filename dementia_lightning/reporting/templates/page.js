"use strict";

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

async function draw(plot) {
  if (plot.data) return;
  const { data, layout } = JSON.parse(plot.nextElementSibling.textContent);
  const axis = { automargin: true, fixedrange: true, zeroline: false, gridcolor: "#e8edf1" };
  const style = {
    font: { family: "system-ui, sans-serif", size: 12, color: "#1c2733" },
    margin: { l: 10, r: 10, t: 24, b: 10 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hovermode: "closest",
    xaxis: axis,
    yaxis: axis,
  };
  // The marks are drawn into the figure, so that an exported one keeps them.
  const title = { text: plot.dataset.marks, x: 0.01, y: 0, yanchor: "bottom", pad: { b: 4 } };
  title.font = { size: 10, color: "#c2570c" };
  const config = { responsive: true, displayModeBar: false };
  await Plotly.newPlot(plot, data, { ...layout, title, template: { layout: style } }, config);
}

for (const header of document.querySelectorAll("th")) {
  header.addEventListener("click", () => sortBy(header));
}

// A figure is drawn as it nears the screen, so that the finding shows at once.
const nearScreen = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => draw(entry.target)),
  { rootMargin: "600px" },
);
for (const figure of document.querySelectorAll(".chart")) {
  const plot = figure.querySelector(".plot");
  nearScreen.observe(plot);
  addEventListener("beforeprint", () => draw(plot));
  figure.querySelector("button").addEventListener("click", async () => {
    await draw(plot);
    const size = { width: plot.clientWidth, height: plot.clientHeight };
    const filename = figure.querySelector("span").textContent;
    Plotly.downloadImage(plot, { format: "svg", filename, ...size });
  });
}
