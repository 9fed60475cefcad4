"use strict";
// What both pages draw with. Users' text reaches Plotly only through `text`, because Plotly reads labels as markup.

const ARRAYS = { f4: Float32Array, u4: Uint32Array, i2: Int16Array, u1: Uint8Array };
const G_M_S2 = 9.80665;
const config = { displaylogo: false, modeBarButtons: [["toImage", "resetScale2d"]], showTips: false, doubleClick: "reset" };

function bytes(base64) {
  const letters = atob(base64);
  const array = new Uint8Array(letters.length);
  for (let i = 0; i < array.length; i++) array[i] = letters.charCodeAt(i);
  return array;
}

const unpack = (json) => JSON.parse(json, (_, value) => (value?.dtype ? new ARRAYS[value.dtype](bytes(value.bytes).buffer) : value));
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const colour = (name, element = document.documentElement) => getComputedStyle(element).getPropertyValue(`--${name}`).trim();
const text = (label) => label.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll("%", "&#37;");
const figure = (value) => +value.toPrecision(3);
const extent = (...arrays) => arrays.reduce(
  (range, array) => array.reduce(([low, high], v) => (Number.isFinite(v) ? [Math.min(low, v), Math.max(high, v)] : [low, high]), range),
  [Infinity, -Infinity]);

function axis(title, more) {
  return {
    title: { text: text(title), standoff: 6, font: { size: 11 } }, gridcolor: "#e9edf1", linecolor: "#aab4be", showline: true,
    ticks: "outside", ticklen: 3, tickcolor: "#aab4be", zeroline: false, exponentformat: "power", ...more,
  };
}

// Between two logarithms: labels at 1, 2 and 5 where `room` labels fit, at the decades, or closer up at even steps.
function logTicks([from, to], room) {
  const tickvals = [];
  if (to - from < 0.8) {
    const rough = (10 ** to - 10 ** from) / 5;
    const step = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(rough))).find((size) => size >= rough);
    for (let i = Math.ceil(10 ** from / step); i * step <= 10 ** to; i++) tickvals.push(+(i * step).toPrecision(10));
  } else {
    const step = Math.ceil((to - from) / 7);
    for (let power = Math.floor(from / step) * step; power <= to; power += step)
      for (const digit of 3 * (to - from) < Math.max(room, 5) ? [1, 2, 5] : [1]) tickvals.push(+`${digit}e${power}`);
  }
  const plain = from > -3.5 && to < 5;
  const ticktext = tickvals.map((value) => {
    const [digits, power] = value.toExponential().split("e");
    return plain ? `${value}` : `${digits === "1" ? "" : `${digits}×`}10<sup>${`${+power}`.replace("-", "−")}</sup>`;
  });
  return { tickvals, ticktext };
}

function logAxis(title, low, high, room, more) {
  const range = low < high ? [Math.log10(low), Math.log10(high)] : [Math.log10(low) - 0.3, Math.log10(low) + 0.3];
  if (!range.every(Number.isFinite)) return axis(title, more);
  return axis(title, { type: "log", range, ...logTicks(range, room), meta: room, hoverformat: ".3g", ...more });
}

function layout(more) {
  const font = { family: getComputedStyle(document.body).fontFamily, size: 11, color: colour("muted") };
  return {
    font, margin: { l: 58, r: 12, t: 8, b: 38 }, showlegend: false, hovermode: "x unified",
    hoverlabel: { bgcolor: "#fff", bordercolor: "#aab4be", font: { ...font, color: colour("ink") }, namelength: -1 },
    paper_bgcolor: "#fff", plot_bgcolor: "#fff", ...more,
  };
}

// A plot whose logarithmic axes are labelled anew at each zoom.
async function plot(element, traces, frame) {
  await Plotly.newPlot(element, traces, frame, config);
  element.on("plotly_relayout", (change) => {
    if (!Object.keys(change).some((key) => key.includes("range"))) return;
    const labels = Object.entries(element.layout).filter(([, each]) => each?.type === "log").flatMap(([name, each]) =>
      Object.entries(logTicks(each.range, each.meta)).map(([key, value]) => [`${name}.${key}`, value]));
    if (labels.length) Plotly.relayout(element, Object.fromEntries(labels));
  });
}

// Synchronous, unlike Plotly's own resizing, so that it is done before the page is printed.
function fit() {
  for (const plot of all(".js-plotly-plot").filter((each) => each.clientWidth))
    if (plot.querySelector("svg").getAttribute("width") != plot.clientWidth || plot.querySelector("svg").getAttribute("height") != plot.clientHeight)
      Plotly.relayout(plot, { width: plot.clientWidth, height: plot.clientHeight });
}
addEventListener("resize", fit);
matchMedia("print").addEventListener("change", fit);

// Plotly is stored deflated. The page's security policy names the hash of what comes out.
async function start(draw) {
  const deflated = document.getElementById("plotly").textContent;
  if (deflated) {
    const inflated = new Blob([bytes(deflated)]).stream().pipeThrough(new DecompressionStream("deflate"));
    document.head.append(Object.assign(document.createElement("script"), { text: await new Response(inflated).text() }));
  }
  await Promise.all(draw());
  document.body.classList.add("drawn");
}
