// Runs in the report, after Chart.js. It draws each canvas's chart, in the colours of the page.

/** @param {string} name */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** @param {NonNullable<import("./charts.js").Chart["series"]>[number]} series */
function dataset({ label, style, points }) {
  const ink = colour(style === "dots" || style === "guide" ? "quiet" : "accent");
  return {
    label,
    data: points,
    borderColor: ink,
    backgroundColor: ink,
    showLine: style !== "dots",
    stepped: style === "steps",
    borderWidth: style === "guide" ? 1 : 2,
    borderDash: style === "guide" ? [4, 4] : [],
    pointRadius: { dots: 1.5, line: 3, steps: 0, guide: 0 }[style],
  };
}

/** @param {HTMLCanvasElement} canvas */
function draw(canvas) {
  /** @type {import("./charts.js").Chart} */
  const { x, y, bars, series = [] } = JSON.parse(canvas.dataset.chart ?? "");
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
      scales: { x: axis(x), y: { ...axis(y), ticks: { autoSkip: !bars } } },
      plugins: {
        legend: { display: series.length > 1, labels: { boxWidth: 12 } },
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
