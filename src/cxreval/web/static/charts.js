// Draws each canvas[data-chart]. The records are in pages/charts.py.
const style = getComputedStyle(document.body);
const colour = (name) => style.getPropertyValue(`--${name}`);
const SERIES = 8;
const SPREAD = 0.05; // Between models at one version, so that their intervals stay apart.

Object.assign(Chart.defaults, { color: colour("soft"), borderColor: colour("rule"), animation: false });
Chart.defaults.font.family = style.fontFamily;

const intervals = {
  id: "intervals",
  beforeDatasetsDraw(chart) {
    const { ctx, scales } = chart;
    ctx.save();
    ctx.lineWidth = 1.5;
    for (const [index, series] of chart.data.datasets.entries()) {
      if (!chart.isDatasetVisible(index)) continue;
      ctx.strokeStyle = series.borderColor;
      for (const point of series.data) {
        const x = scales.x.getPixelForValue(point.x);
        const [low, high] = [point.low, point.high].map((y) => scales.y.getPixelForValue(y));
        ctx.stroke(new Path2D(`M${x - 4} ${low}h8m-4 0V${high}m-4 0h8`));
      }
    }
    ctx.restore();
  },
};

const floor = ([label, value]) => ({
  id: "floor",
  beforeDatasetsDraw({ ctx, chartArea, scales }) {
    const y = scales.y.getPixelForValue(value);
    ctx.save();
    ctx.strokeStyle = ctx.fillStyle = colour("soft");
    ctx.setLineDash([5, 4]);
    ctx.stroke(new Path2D(`M${chartArea.left} ${y}H${chartArea.right}`));
    ctx.font = `12px ${style.fontFamily}`;
    ctx.textAlign = "right";
    ctx.fillText(label, chartArea.right - 6, y - 6);
    ctx.restore();
  },
});

function dataset(series, shift) {
  const own = colour(`series-${series.colour % SERIES}`);
  return {
    label: series.label,
    data: series.points.map((point) => ({ ...point, x: point.x + shift })),
    borderColor: own,
    backgroundColor: own,
    borderWidth: 2,
    pointRadius: 5,
    pointHoverRadius: 7,
    showLine: true,
    clip: false,
    segment: { borderDash: (at) => (series.points[at.p1DataIndex].comparable ? undefined : [5, 5]) },
  };
}

function versionAxis(points) {
  const last = Math.max(2, ...points.map((point) => point.x));
  const ticks = Array.from({ length: last }, (_, index) => ({ value: index + 1 }));
  return { min: 0.5, max: last + 0.5, afterBuildTicks: (axis) => (axis.ticks = ticks), ticks: { callback: String } };
}

function draw(canvas) {
  const chart = JSON.parse(canvas.dataset.chart);
  const points = chart.series.flatMap((series) => series.points);
  const ends = [...points.flatMap((point) => [point.low, point.high]), ...(chart.floor?.slice(1) ?? [])];
  const shift = (index) => (chart.ordinal ? SPREAD * (index - (chart.series.length - 1) / 2) : 0);
  const title = (text) => ({ display: true, text });
  new Chart(canvas, {
    type: "scatter",
    data: { datasets: chart.series.map((series, index) => dataset(series, shift(index))) },
    plugins: [intervals, ...(chart.floor ? [floor(chart.floor)] : [])],
    options: {
      maintainAspectRatio: false,
      scales: {
        x: { title: title(chart.x_title), ...(chart.ordinal ? versionAxis(points) : { min: 0, grace: "10%" }) },
        y: {
          title: title(chart.y_title),
          suggestedMin: Math.max(0, Math.min(1, ...ends) - 0.02),
          suggestedMax: Math.min(1, Math.max(0, ...ends) + 0.02),
          ticks: { format: { style: chart.percent ? "percent" : "decimal" } },
        },
      },
      plugins: {
        legend: { labels: { usePointStyle: true, boxHeight: 7 } },
        tooltip: { callbacks: { title: () => "", label: (at) => `${at.dataset.label}: ${at.raw.caption}` } },
      },
      onHover: (_, [hit]) => (canvas.style.cursor = hit ? "pointer" : ""),
      onClick: (_, [hit]) => hit && location.assign(chart.series[hit.datasetIndex].points[hit.index].href),
    },
  });
}

document.querySelectorAll("canvas[data-chart]").forEach(draw);
