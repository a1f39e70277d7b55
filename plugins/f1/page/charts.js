// A band over the laps of a stint, as SVG.
"use strict";

const CHART = { width: 340, height: 150, left: 34, right: 10, top: 8, bottom: 20 };

function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

function scaleOf(low, high, from, to) {
  return (value) => from + ((value - low) / (high - low || 1)) * (to - from);
}

function ticks(low, high, least) {
  const step = [0.25, 0.5, 1, 2, 5, 10, 20, 50].find((each) => each >= least && (high - low) / each <= 6) ?? high - low;
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

// Each point has lap, low, middle, high and, where known, actual.
function drawBand(svg, points, currentLap) {
  const values = points.flatMap((point) => [0, point.low, point.high, point.actual ?? 0]);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const [first, last] = [points[0].lap, points.at(-1).lap];
  const [right, bottom] = [CHART.width - CHART.right, CHART.height - CHART.bottom];
  const x = scaleOf(first, last, CHART.left, right);
  const y = scaleOf(low, high, bottom, CHART.top);
  const trace = (name) => points.map((point) => `${x(point.lap)},${y(point[name])}`);
  svg.setAttribute("viewBox", `0 0 ${CHART.width} ${CHART.height}`);
  svg.replaceChildren(
    ...ticks(low, high, 0).flatMap((tick) => [
      shape("line", { class: "rule", x1: CHART.left, x2: right, y1: y(tick), y2: y(tick) }),
      shape("text", { x: CHART.left - 5, y: y(tick) + 4, "text-anchor": "end" }, tick),
    ]),
    ...ticks(first, last, 1).map((lap) => shape("text", { x: x(lap), y: bottom + 15, "text-anchor": "middle" }, lap)),
    shape("polygon", { class: "band", points: [...trace("high"), ...trace("low").reverse()].join(" ") }),
    shape("polyline", { class: "median", points: trace("middle").join(" ") }),
    shape("line", { class: "now", x1: x(currentLap), x2: x(currentLap), y1: CHART.top, y2: bottom }),
    ...points
      .filter((point) => Number.isFinite(point.actual))
      .map((point) => shape("circle", { class: "actual", cx: x(point.lap), cy: y(point.actual), r: 2 })),
  );
}
