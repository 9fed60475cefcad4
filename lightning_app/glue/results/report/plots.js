"use strict";
// Draws what plots.py packed. Users' text reaches Plotly only through `text`, because Plotly reads labels as markup.

const ARRAYS = { f4: Float32Array, u4: Uint32Array, u1: Uint8Array };
const DRAW_COLOURS = ["#1d62b0", "#13a08a", "#8a63d2"];
const MOST_MARKERS = 300;
const MOST_POINTS = 6000;

const data = JSON.parse(document.getElementById("plots").textContent, (_, value) =>
  value?.dtype ? new ARRAYS[value.dtype](Uint8Array.from(atob(value.bytes), (c) => c.charCodeAt(0)).buffer) : value);
const source = (element) => element.dataset.source.split(".").reduce((node, key) => node[key], data);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const text = (label) => label.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const config = { displaylogo: false, modeBarButtons: [["toImage", "resetScale2d"]], showTips: false };

function axis(title, more) {
  return {
    title: { text: text(title), standoff: 6 }, gridcolor: "#e9edf1", linecolor: "#aab4be", showline: true,
    ticks: "outside", ticklen: 3, tickcolor: "#aab4be", zeroline: false, exponentformat: "power", ...more,
  };
}

// Labels at 1, 2 and 5 where `room` labels fit, and otherwise at the decades.
function logAxis(title, low, high, room, more) {
  const [from, to] = [Math.log10(low), Math.log10(high)];
  if (!(to - from > 0.5)) return axis(title, { type: "log", ...more });
  const tickvals = [];
  const step = Math.ceil((to - from) / 7);
  for (let power = Math.floor(from / step) * step; power <= to; power += step)
    for (const digit of 3 * (to - from) < room ? [1, 2, 5] : [1]) tickvals.push(+`${digit}e${power}`);
  const plain = from > -3.5 && to < 5;
  const ticktext = tickvals.map((value) => {
    const [digit, power] = value.toExponential(0).split("e");
    return plain ? `${value}` : `${digit === "1" ? "" : `${digit}×`}10<sup>${`${+power}`.replace("-", "−")}</sup>`;
  });
  return axis(title, { type: "log", range: [from, to], tickvals, ticktext, hoverformat: ".3g", ...more });
}

function layout(more) {
  return {
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: colour("muted") },
    margin: { l: 58, r: 10, t: 8, b: 38 }, showlegend: false, hovermode: "x unified",
    paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)", ...more,
  };
}

const line = (name, x, y, style, more) => ({ name, x, y, mode: "lines", line: style, ...more });
const band = (x, low, high) => [
  line("Low", x, low, { width: 0, color: colour("band") }),
  line("High", x, high, { width: 0, color: colour("band") }, { fill: "tonexty", fillcolor: colour("band") }),
];
const extent = (...arrays) => arrays.reduce(
  (range, array) => array.reduce(([low, high], v) => (Number.isFinite(v) ? [Math.min(low, v), Math.max(high, v)] : [low, high]), range),
  [Infinity, -Infinity]);

function drawSpectrum(element) {
  const { x, low, median, high, zero_fill } = source(element);
  const mode = x.length < 13 ? "lines+markers" : "lines";
  const traces = [line("Median", x, median, { width: 1.5, color: colour("accent") }, { mode })];
  if (zero_fill.some((value, i) => value !== median[i]) || low.some((value, i) => value !== high[i]))
    traces.unshift(...band(x, low, high), line("Zero fill", x, zero_fill, { width: 1.3, color: colour("zero"), dash: "2px,2px" }));
  const [least, most] = extent(low, high, zero_fill);
  return Plotly.newPlot(element, traces, layout({
    xaxis: logAxis(element.dataset.x, x[0], x.at(-1), element.clientWidth / 60),
    yaxis: logAxis(element.dataset.y, Math.max(least / 1.3, most * 1e-9), most * 1.3, 10),
  }), config);
}

function drawEvolutionary(element) {
  const epsd = source(element);
  const columns = epsd.time_s.length;
  const single = element.classList.contains("single");
  const panels = single ? [["mean", ""]] : [
    ["mean", "Mean of the draws"], ["zero_fill", "Zero fill"], ["low", "Lower edge of the 95% band"], ["high", "Upper edge"]];
  const scale = ["#ffffff", "#fbeec1", "#f6b869", "#e2703f", "#b0305c", "#5c1a6e", "#140b34"];
  const frame = layout({
    hovermode: "closest", annotations: [], margin: { l: 58, r: 0, t: 22, b: 38 },
    coloraxis: {
      cmin: epsd.floor_db, cmax: epsd.floor_db + 255 * epsd.step_db,
      colorscale: scale.map((shade, i) => [i / (scale.length - 1), shade]),
      colorbar: { thickness: 10, outlinewidth: 0, ypad: 0 },
    },
  });
  const traces = panels.map(([name, title], i) => {
    const [n, right, lower] = [i ? i + 1 : "", i % 2, i > 1];
    const shared = { mirror: true, showgrid: false };
    frame[`xaxis${n}`] = axis(single || lower ? "Time (s)" : "", {
      ...shared, anchor: `y${n}`, domain: single ? [0, 1] : right ? [0.515, 1] : [0, 0.485],
      showticklabels: single || lower, ...(i ? { matches: "x" } : {}),
    });
    const top = epsd.frequency_hz.at(-1);
    frame[`yaxis${n}`] = logAxis(right ? "" : "Frequency (Hz)", Math.max(epsd.frequency_hz[0], top / 1000), top, 7, {
      ...shared, anchor: `x${n}`, domain: single ? [0, 1] : lower ? [0, 0.46] : [0.54, 1],
      showticklabels: !right, ...(i ? { matches: "y" } : {}),
    });
    frame.annotations.push({
      text: title, xref: `x${n} domain`, yref: `y${n} domain`, x: 0, y: 1, yanchor: "bottom", showarrow: false,
      font: { color: colour("ink") },
    });
    const z = Array.from(epsd.frequency_hz, (_, row) =>
      Array.from(epsd[name].subarray(row * columns, (row + 1) * columns), (level) => epsd.floor_db + level * epsd.step_db));
    return {
      type: "heatmap", x: epsd.time_s, y: epsd.frequency_hz, z, xaxis: `x${n}`, yaxis: `y${n}`, coloraxis: "coloraxis",
      zsmooth: "best", hovertemplate: "%{x:.4g} s, %{y:.3g} Hz: %{z:.1f} dB<extra></extra>",
    };
  });
  return Plotly.newPlot(element, traces, frame, config);
}

// The record's curves at every kept sample: where it was observed, the band and the draws are the record itself.
function expand(record) {
  const observed = Float64Array.from(record.observed, (value) => value + record.offset);
  const whole = (filled) => {
    let next = 0;
    return observed.map((value) => (Number.isNaN(value) ? filled[next++] + record.offset : value));
  };
  return {
    time: observed.map((_, i) => (record.index ? record.index[i] : i) * record.dt_s),
    observed, low: whole(record.low), high: whole(record.high), draws: record.draws.map(whole),
  };
}

// A curve's points from `start` to `stop`. Of more than the screen can show, each stretch keeps its two extremes.
function points(time, curve, start, stop) {
  const width = Math.ceil((2 * (stop - start)) / MOST_POINTS);
  if (width <= 2) return [time.slice(start, stop), curve.slice(start, stop)];
  const kept = [];
  for (let from = start; from < stop; from += width) {
    let [least, most] = [from, from];
    for (let i = from; i < Math.min(from + width, stop); i++) {
      if (curve[i] < curve[least] || Number.isNaN(curve[least])) least = i;
      if (curve[i] > curve[most] || Number.isNaN(curve[most])) most = i;
    }
    kept.push(Math.min(least, most), Math.max(least, most));
  }
  return [kept.map((i) => time[i]), kept.map((i) => curve[i])];
}

async function drawRecord(figure) {
  const record = source(figure);
  const { time, observed, low, high, draws } = expand(record);
  const [overview, detail] = figure.querySelectorAll(".plot");
  const whole = [0, (record.samples - 1) * record.dt_s];
  const lost = (i) => i >= 0 && i < observed.length && Number.isNaN(observed[i]);
  const whereFilled = (curve) => curve.map((value, i) => (lost(i - 1) || lost(i) || lost(i + 1) ? value : NaN));
  const [fills, edges] = [draws.map(whereFilled), [low, high].map(whereFilled)];
  const across = (y) => ({
    type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, line: { width: 1, dash: "4px,3px", color: colour("clipped") },
  });
  const during = ([x0, x1], more) => ({ type: "rect", yref: "y domain", x0, x1, y0: 0, y1: 1, line: { width: 0 }, ...more });
  const rails = record.rails.map(across);

  function curves(start, stop, withDraws) {
    const traces = [];
    if (record.low.length) {
      const [lower, upper] = band([], [], []);
      [lower.x, lower.y] = points(time, low, start, stop);
      [upper.x, upper.y] = points(time, high, start, stop);
      traces.push(lower, upper);
      // Over the whole record, the band of a short gap or a clipped peak is too thin to see without an outline.
      if (!withDraws) traces.push(...edges.map((edge) => line("", ...points(time, edge, start, stop), { width: 0.8, color: "#86b3e3" })));
      else traces.push(...fills.map((fill, i) =>
        line(`Draw ${i}`, ...points(time, fill, start, stop), { width: 1, color: DRAW_COLOURS[i] }, { opacity: 0.85 })));
    }
    const close = stop - start <= MOST_MARKERS;
    traces.push(line("Observed", ...points(time, observed, start, stop), { width: stop - start < 1500 ? 1.4 : 0.8, color: colour("ink") },
      { mode: close ? "lines+markers" : "lines", marker: { size: 4 } }));
    // A line cannot show a sample that has lost both of its neighbours.
    if (!close && stop - start <= MOST_POINTS) {
      const alone = observed.slice(start, stop).map((value, i) => (lost(start + i - 1) && lost(start + i + 1) ? value : NaN));
      traces.push({ x: time.slice(start, stop), y: alone, mode: "markers", marker: { size: 2, color: colour("ink") }, hoverinfo: "skip" });
    }
    return traces;
  }

  const buttons = [];
  function show(range) {
    const start = Math.max(0, time.findLastIndex((t) => t <= range[0]));
    const stop = Math.min(time.length, Math.max(start, time.findLastIndex((t) => t < range[1])) + 2);
    const traces = curves(start, stop, true);
    const [least, most] = extent(...traces.map((trace) => trace.y));
    const pad = 0.05 * (most - least) || 1;
    figure.querySelector(".thinned").hidden = Math.round((time[stop - 1] - time[start]) / record.dt_s) <= stop - start + 1;
    for (const [button, target] of buttons) button.setAttribute("aria-pressed", target === range);
    const outline = during(range, { line: { width: 1, color: colour("accent") } });
    const strong = during(record.strong_phase_s, { fillcolor: colour("strong"), layer: "below" });
    return Promise.all([
      Plotly.react(detail, traces, layout({
        xaxis: axis("Time (s)", { range: [...range], hoverformat: ".7~g" }), shapes: rails,
        yaxis: axis(figure.dataset.y, { range: [least - pad, most + pad], fixedrange: true, hoverformat: ".5~g" }),
      }), { ...config, modeBarButtons: [["toImage"]], doubleClick: false }),
      Plotly.relayout(overview, { shapes: [strong, ...rails, outline] }),
    ]);
  }

  const starts = [...record.strip.start, record.samples].map((index) => index * record.dt_s);
  // Any loss at all must show, so the strip's height starts at a third.
  const heights = (shares) => [...shares, 0].map((share) => share && (1 + 2 * share) / 3);
  const strips = ["missing", "clipped"].map((name) => line(name, starts, heights(record.strip[name]), { width: 0, shape: "hv" },
    { yaxis: "y2", fill: "tozeroy", fillcolor: colour(name) }));
  await Plotly.newPlot(overview, [...curves(0, time.length, false), ...strips], layout({
    hovermode: false, margin: { l: 58, r: 10, t: 8, b: 22 },
    xaxis: axis("", { range: [...whole], anchor: "y2", showgrid: false }),
    yaxis: axis(figure.dataset.y, { domain: [0.09, 1], fixedrange: true, showgrid: false }),
    yaxis2: { domain: [0, 0.06], range: [0, 1], fixedrange: true, visible: false },
  }), { displayModeBar: false, doubleClick: false, showTips: false });

  const views = [...record.views].sort((a, b) => a.at_s - b.at_s).map((view) => [`${view.kind} at ${+view.at_s.toFixed(2)} s`, view.range_s]);
  const strong = record.strong_phase_s[1] > record.strong_phase_s[0] ? record.strong_phase_s : whole;
  for (const [label, range] of [...views, ["Strong phase", strong], ["Whole record", whole]]) {
    const button = Object.assign(document.createElement("button"), { textContent: label, onclick: () => show(range) });
    buttons.push([figure.querySelector("nav").appendChild(button), range]);
  }
  await show(record.views[0]?.range_s ?? strong);
  for (const plot of [overview, detail]) plot.on("plotly_relayout", (change) => {
    const range = [change["xaxis.range[0]"], change["xaxis.range[1]"]];
    if (range.includes(undefined)) return;
    if (plot === overview) Plotly.relayout(overview, { "xaxis.range": [...whole] });
    show(range);
  });
}

// Synchronous, unlike Plotly's own resizing, so that it is done before the page is printed.
function fit() {
  for (const plot of document.querySelectorAll(".js-plotly-plot"))
    if (plot.querySelector("svg").getAttribute("width") != plot.clientWidth || plot.querySelector("svg").getAttribute("height") != plot.clientHeight)
      Plotly.relayout(plot, { width: plot.clientWidth, height: plot.clientHeight });
}
addEventListener("resize", fit);
matchMedia("print").addEventListener("change", fit);

Promise.all([
  ...Array.from(document.querySelectorAll(".record"), drawRecord),
  ...Array.from(document.querySelectorAll(".spectrum"), drawSpectrum),
  ...Array.from(document.querySelectorAll(".epsd"), drawEvolutionary),
]).then(() => document.body.classList.add("drawn"));
