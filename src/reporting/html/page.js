// Runs in the report, after Chart.js. It draws each canvas's chart, in the colours of the page.

/** @param {string} name */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

const STYLES = {
  dots: { ink: "quiet", width: 2, radius: 1.5 },
  steps: { ink: "accent", width: 2, radius: 0 },
  line: { ink: "accent", width: 2, radius: 3 },
  guide: { ink: "quiet", width: 1, radius: 0 },
  history: { ink: "ink", width: 1, radius: 0 },
  forecast: { ink: "accent", width: 2, radius: 0 },
  edge: { ink: "accent", width: 0, radius: 0 },
  band: { ink: "accent", width: 0, radius: 0 },
};

/** @param {NonNullable<import("./charts.js").Chart["series"]>[number]} series */
function dataset({ label, style, points }) {
  const { ink, width, radius } = STYLES[style];
  return {
    label,
    data: points,
    borderColor: colour(ink),
    backgroundColor: style === "band" ? `color-mix(in srgb, ${colour(ink)} 20%, transparent)` : colour(ink),
    fill: style === "band" ? "-1" : false,
    showLine: style !== "dots",
    stepped: style === "steps",
    borderWidth: width,
    borderDash: style === "guide" ? [4, 4] : [],
    pointRadius: points.length === 1 ? 3 : radius,
    pointHitRadius: 4,
  };
}

/** @param {number | string} seconds */
const dateOf = (seconds) => new Date(1000 * Number(seconds)).toISOString().slice(0, 10);

/** @param {HTMLCanvasElement} canvas */
function draw(canvas) {
  /** @type {import("./charts.js").Chart} */
  const { x, y, bars, series = [], caption, isDated } = JSON.parse(canvas.dataset.chart ?? "");
  /** @param {string} text */
  const axis = (text) => ({ title: { display: text !== "", text }, grid: { color: colour("line") } });
  Chart.getChart(canvas)?.destroy();
  Chart.defaults.color = colour("quiet");
  new Chart(canvas, {
    type: bars ? "bar" : "scatter",
    data: bars
      ? {
          labels: bars.map(({ label }) => label.slice(0, 28)),
          datasets: [
            // A thin bar over each shows its standard error.
            {
              data: bars.map(({ value, error }) => (error === undefined ? null : [value - error, value + error])),
              backgroundColor: colour("ink"),
              barThickness: 2,
              grouped: false,
            },
            { data: bars.map(({ value }) => value), backgroundColor: colour("accent"), grouped: false },
          ],
        }
      : { datasets: series.map(dataset) },
    options: {
      animation: false,
      maintainAspectRatio: false,
      indexAxis: bars ? "y" : "x",
      scales: {
        x: { ...axis(x), ...(isDated && { bounds: "data", ticks: { callback: dateOf, maxTicksLimit: 5 } }) },
        y: { ...axis(y), ticks: { autoSkip: !bars } },
      },
      plugins: {
        title: { display: caption !== undefined, text: caption },
        legend: { display: series.length > 1, labels: { boxWidth: 12, filter: ({ text }) => text !== "" } },
        tooltip: { callbacks: { footer: ([item]) => item.raw?.label } },
      },
    },
  });
}

function drawAll() {
  for (const canvas of document.querySelectorAll("canvas")) draw(canvas);
}

drawAll();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
