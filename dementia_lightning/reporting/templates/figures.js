// Figures are drawn for the screen's theme and width, and again in light colours for paper and export.
const RUN_COLOURS = ["#2f86c6", "#d9730d", "#1b9e77", "#b0466e", "#8a6fd0", "#a08a1e", "#3aa6b9", "#8c6d5a"];
const LIGHT = { paper: "#fff", ink: "#1c2733", line: "#e8edf1", warn: "#c2570c" };
const PRINTED = { wide: PAPER_WIDTH, narrow: 340, tallest: 900 };
const darkScreen = matchMedia("screen and (prefers-color-scheme: dark)");
const plots = [...document.querySelectorAll(".plot")];
let printing = false;

function theme() {
  const page = getComputedStyle(document.documentElement);
  return Object.fromEntries(Object.keys(LIGHT).map((name) => [name, page.getPropertyValue(`--${name}`)]));
}

// The labels of rows may take two fifths of the width, on as many lines as that needs.
function wrapRowLabels(layout, width) {
  const labels = layout.yaxis?.ticktext;
  if (!labels) return;
  const line = new RegExp(`(?:&\\w+;|.){1,${Math.floor(width / 17)}}(?:\\s|$)|\\S+\\s?`, "g");
  const lines = labels.map((label) => label.match(line) ?? []);
  layout.yaxis.ticktext = lines.map((parts) => parts.join("<br>"));
  layout.height = Math.max(layout.height, 90 + 16 * labels.length * Math.max(...lines.map((parts) => parts.length)));
}

function specOf(plot, colours, width) {
  let { data, layout } = JSON.parse(plot.nextElementSibling.textContent);
  if (data.some((trace) => "meta" in trace)) {
    const chosen = chosenRuns(plot);
    data = data.filter((trace) => chosen.includes(trace.meta));
    for (const trace of data) trace.line.color = RUN_COLOURS[chosen.indexOf(trace.meta) % RUN_COLOURS.length];
  }
  wrapRowLabels(layout, width);
  const legend = data.filter((trace) => trace.showlegend).length;
  const height = layout.height ?? 300 + 19 * Math.ceil(legend / Math.max(1, Math.floor(width / 220)));
  const axis = { automargin: true, fixedrange: true, zeroline: false, gridcolor: colours.line };
  const style = {
    font: { family: "system-ui, sans-serif", size: 12, color: colours.ink },
    paper_bgcolor: colours.paper,
    plot_bgcolor: colours.paper,
    margin: { l: 10, r: 14, t: 24, b: 10 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hovermode: "closest",
    xaxis: axis,
    yaxis: axis,
  };
  // The marks are drawn into the figure, so that an exported one keeps them.
  const title = { text: plot.dataset.marks, x: 0.01, y: 0, yanchor: "bottom", pad: { b: 4 } };
  title.font = { size: 10, color: colours.warn };
  return { data, layout: { ...layout, width, height, title, template: { layout: style } } };
}

function draw(plot) {
  const printed = plot.closest(".wide") ? PRINTED.wide : PRINTED.narrow;
  const width = printing ? printed : plot.clientWidth;
  if (!width) return;
  const { data, layout } = specOf(plot, printing ? LIGHT : theme(), width);
  if (printing) layout.height = Math.min(layout.height, PRINTED.tallest);
  plot.style.height = `${layout.height}px`;
  Plotly.react(plot, data, layout, { displayModeBar: false });
}

function redraw(event) {
  const changed = event?.type === "change" && event.target.closest?.(".chapter");
  const shown = plots.filter((plot) => plot.data);
  shown.filter((plot) => !changed || plot.nextElementSibling.textContent.includes('"meta"')).forEach(draw);
}

// A figure is drawn as it nears the screen, so that the finding shows at once.
const nearScreen = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => draw(entry.target)),
  { rootMargin: "600px" },
);
for (const plot of plots) {
  const figure = plot.closest("figure");
  nearScreen.observe(plot);
  figure.querySelector("button").addEventListener("click", () => {
    const spec = specOf(plot, LIGHT, Math.max(plot.clientWidth, figure.matches(".wide") ? PRINTED.wide : 420));
    const { width, height } = spec.layout;
    Plotly.downloadImage(spec, { format: "svg", filename: figure.querySelector("span").textContent, width, height });
  });
}
addEventListener("change", redraw);
addEventListener("resize", redraw);
darkScreen.addEventListener("change", () => redraw());
addEventListener("beforeprint", () => {
  printing = true;
  plots.forEach(draw);
});
addEventListener("afterprint", () => {
  printing = false;
  redraw();
});
