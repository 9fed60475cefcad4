
// Draws what spectra.py and waveforms.py packed.

const DRAW_COLOURS = ["#1d62b0", "#13a08a", "#8a63d2"];
const EPSD_COLOURS = ["#ffffff", "#fbeec1", "#f6b869", "#e2703f", "#b0305c", "#5c1a6e", "#140b34"];
const EPSD_RANGE_DB = 50;
const MOST_MARKERS = 300;
const MOST_POINTS = 4000;

const line = (name, x, y, style, more) => ({ name: text(name), x, y, mode: "lines", line: style, ...more });
const band = ([x, low], [otherX, high], shade, more) => [
  line("Low", x, low, { width: 0, color: shade }, more),
  line("High", otherX, high, { width: 0, color: shade }, { fill: "tonexty", fillcolor: shade, ...more }),
];
const during = ([x0, x1], more) => ({ type: "rect", yref: "paper", x0, x1, y0: 0, y1: 1, line: { width: 0 }, ...more });
const veil = (share) => ({ name: "not usable", fillcolor: `rgba(120,130,140,${share})`, layer: "above" });

// Each run of unusable points, up to the next usable one or to the plot's edge.
const unusable = (x, usable, [first, last]) => Array.from(usable).flatMap((fine, i) => {
  const stop = usable.indexOf(1, i);
  return fine || (i && !usable[i - 1]) ? [] : [[i ? x[i - 1] : first, stop < 0 ? last : x[stop]]];
});

function drawSpectrum(element) {
  const chart = unpack(element.dataset.chart);
  const [bands, lines, shapes] = [[], [], []];
  const alone = chart.curves.length === 1;
  const [first, last] = extent(...chart.curves.map((curve) => curve.x));
  const margin = chart.curves[0].x.length < 13 || chart.curves[0].points ? 1.1 : 1;
  const edges = [first / margin, last * margin];
  for (const { name, colour: shade, x, low, median, high, zero_fill, usable, all_usable, points } of chart.curves) {
    const hovertext = Array.from(median, (value, i) => [
      figure(value), low && `(${figure(low[i])} to ${figure(high[i])})`, chart.in_g && `= ${figure(value / G_M_S2)} g`, !usable[i] && "not usable",
    ].filter((part) => part || part === 0).join(" "));
    const style = { width: name === "RotD50" && !alone ? 2.4 : 1.4, color: shade };
    const mode = points ? "markers" : margin > 1 ? "lines+markers" : "lines";
    const bars = points && low && { array: high.map((v, i) => v - median[i]), arrayminus: low.map((v, i) => median[i] - v), thickness: 1.3, width: 0 };
    const common = { mode, marker: { size: points ? 7 : 6 }, ...(bars ? { error_y: bars } : {}) };
    if (low && !points) bands.push(...band([x, low], [x, high], `${shade}${alone ? "38" : "24"}`, { hoverinfo: "skip" }));
    if (low && alone) lines.push(line("Zero fill", x, zero_fill, { width: 1.3, color: colour("zero"), dash: "2px,2px" },
      { mode: points ? "markers" : "lines", marker: { symbol: "circle-open", size: 7 }, hovertemplate: "%{y:.3g}" }));
    // A curve fades where it is not usable, which tells whose each veil is.
    lines.push(line(name, x, median, style, { ...common, hovertext, hovertemplate: "%{hovertext}", opacity: all_usable ? 1 : 0.3 }));
    if (!all_usable) lines.push(line("", x, median.map((value, i) => (usable[i] ? value : NaN)), style, { ...common, hoverinfo: "skip" }));
    if (alone || !points) shapes.push(...unusable(x, usable, edges).map((run) => during(run, veil(0.26 / chart.curves.length))));
  }
  const [least, most] = extent(...chart.curves.flatMap((curve) => [curve.low, curve.median, curve.high, alone && curve.zero_fill].filter(Boolean)));
  // A filter's cliff would otherwise take most of the axis.
  const [leastUsable] = extent(...chart.curves.map(({ median, usable }) => median.filter((_, i) => usable[i])));
  const bottom = Math.max(least / 1.3, most * 1e-9, leastUsable < Infinity ? leastUsable / 30 : 0);
  const signed = chart.linear || least < 0 || (!chart.y && most <= 1.001); // such as a phase, or a coherence
  return plot(element, [...bands, ...lines], layout({
    shapes, xaxis: chart.linear ? axis(chart.x) : logAxis(chart.x, ...edges, element.clientWidth / 60),
    yaxis: signed ? axis(chart.y) : logAxis(chart.y, bottom, most * 1.3, 10),
  }));
}

function drawEvolutionary(element) {
  const epsd = unpack(element.dataset.chart);
  const columns = epsd.time_s.length;
  const single = !epsd.panels.low;
  const panels = single ? [["mean", ""]] : [
    ["mean", "Mean of the draws"], ["zero_fill", "Zero fill"], ["low", `Lower edge of the ${element.dataset.band}`], ["high", "Upper edge"]];
  const frame = layout({
    hovermode: "closest", annotations: [], shapes: [], margin: { l: 58, r: 0, t: single ? 8 : 22, b: 38 },
    coloraxis: {
      cmin: epsd.top_db - EPSD_RANGE_DB, cmax: epsd.top_db,
      colorscale: EPSD_COLOURS.map((shade, i) => [i / (EPSD_COLOURS.length - 1), shade]),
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
    frame[`yaxis${n}`] = logAxis(right ? "" : "Frequency (Hz)", epsd.frequency_hz[0], epsd.frequency_hz.at(-1), 7, {
      ...shared, anchor: `x${n}`, domain: single ? [0, 1] : lower ? [0, 0.46] : [0.54, 1],
      showticklabels: !right, ...(i ? { matches: "y" } : {}),
    });
    if (title) frame.annotations.push({
      text: title, xref: `x${n} domain`, yref: `y${n} domain`, x: 0, y: 1, yanchor: "bottom", showarrow: false,
      font: { color: colour("ink") },
    });
    for (const [y0, y1] of unusable(epsd.frequency_hz, epsd.usable, extent(epsd.frequency_hz)))
      frame.shapes.push(during([0, 1], { ...veil(0.45), xref: `x${n} domain`, yref: `y${n}`, y0, y1 }));
    const z = Array.from(epsd.frequency_hz, (_, row) =>
      Array.from(epsd.panels[name].subarray(row * columns, (row + 1) * columns), (level) => level * epsd.step_db));
    return {
      type: "heatmap", x: epsd.time_s, y: epsd.frequency_hz, z, xaxis: `x${n}`, yaxis: `y${n}`, coloraxis: "coloraxis",
      zsmooth: "best", hovertemplate: "%{x:.4g} s, %{y:.3g} Hz: %{z:.1f} dB<extra></extra>",
    };
  });
  return plot(element, traces, frame);
}

// A curve's points from `start` to `stop`. Of more than the screen can show, each stretch keeps its two extremes.
function points(time, curve, [start, stop]) {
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

// The first and one past the last of the points that a range of time needs.
function within(time, range) {
  const start = Math.max(0, time.findLastIndex((t) => t <= range[0]));
  return [start, Math.min(time.length, Math.max(start, time.findLastIndex((t) => t < range[1])) + 2)];
}

const timeOf = (record, index) => record.start_s + index * record.dt_s;

// A track is one plot against time: its `curves` for a range of time, its level of rest, its marks, and the scale that it shares.
function recordTrack(element, record) {
  const observed = Float64Array.from(record.observed, (value) => value + record.offset);
  const time = observed.map((_, i) => timeOf(record, record.index ? record.index[i] : i));
  const lost = (i) => i >= 0 && i < observed.length && Number.isNaN(observed[i]);
  // Where the record was observed, the band and the draws are the record itself.
  const whole = (filled) => {
    let next = 0;
    return observed.map((value) => (Number.isNaN(value) ? filled[next++] + record.offset : value));
  };
  const whereFilled = (curve) => curve.map((value, i) => (lost(i - 1) || lost(i) || lost(i + 1) ? value : NaN));
  const [low, high] = [record.low, record.high].map(whole);
  const [fills, edges] = [record.draws.map(whole).map(whereFilled), [low, high].map(whereFilled)];

  function curves(range) {
    const part = within(time, range);
    const [start, stop] = part;
    const samples = Math.round((time[stop - 1] - time[start]) / record.dt_s) + 1;
    const traces = [];
    if (record.low.length) {
      traces.push(...band(points(time, low, part), points(time, high, part), colour("band")));
      // From afar, the band of a short gap or a clipped peak is too thin to see without an outline.
      if (samples > MOST_POINTS / 2 && element.matches(".overview"))
        traces.push(...edges.map((edge) => line("", ...points(time, edge, part), { width: 0.8, color: "#86b3e3" }, { hoverinfo: "skip" })));
      else traces.push(...fills.map((fill, i) => line(`Draw ${i}`, ...points(time, fill, part), { width: 1, color: DRAW_COLOURS[i] }, { opacity: 0.85 })));
    }
    const close = samples <= MOST_MARKERS;
    traces.push(line("Observed", ...points(time, observed, part), { width: samples < 1500 ? 1.3 : 0.8, color: colour("ink") },
      { mode: close ? "lines+markers" : "lines", marker: { size: 4 } }));
    // A line cannot show a sample that has lost both of its neighbours.
    if (!close && samples <= MOST_POINTS && record.low.length) {
      const alone = observed.slice(start, stop).map((value, i) => (lost(start + i - 1) && lost(start + i + 1) ? value : NaN));
      traces.push({ x: time.slice(start, stop), y: alone, mode: "markers", marker: { size: 2, color: colour("ink") }, hoverinfo: "skip" });
    }
    return { traces, thinned: samples > stop - start };
  }

  // Any loss at all must show, so the strip's height starts at a third.
  const bounds = [...record.strip.start, record.samples].map((index) => timeOf(record, index - 0.5));
  const strips = Object.entries(record.strip.shares).map(([name, shares]) => {
    const corners = Array.from(shares).flatMap((share, i) => (!share ? [] : [
      [bounds[i], 0], [bounds[i], (1 + 2 * share) / 3], [bounds[i + 1], (1 + 2 * share) / 3], [bounds[i + 1], 0], [NaN, NaN]]));
    return line(name, corners.map(([x]) => x), corners.map(([, y]) => y), { width: 1, color: colour(name) },
      { yaxis: "y2", fill: "toself", fillcolor: colour(name), hoverinfo: "skip" });
  });
  const [x0, x1] = [timeOf(record, 0), timeOf(record, record.samples - 1)];
  const shapes = record.clipping_levels.map(([y0, y1]) => (
    { type: "line", name: "clipping level", x0, x1, y0, y1, line: { width: 1, dash: "4px,3px", color: colour("clipped") } }));
  if (element.matches(".overview")) {
    if (record.strong_phase_s) shapes.push(during(record.strong_phase_s, { fillcolor: colour("strong"), layer: "below" }));
    if (record.window_s) shapes.push(during(record.window_s, { name: "window", y0: 0.005, y1: 0.995, line: { width: 1.5, color: colour("window") } }));
    if (record.origin_s !== null) shapes.push(during([record.origin_s, record.origin_s], { type: "line", name: "origin", line: { width: 1.3, dash: "2px,2px", color: colour("ink") } }));
  }
  return { element, record, curves, rest: record.offset, strips, shapes, scale: element.dataset.y };
}

function motionTrack(element, record) {
  const { start, draws, envelopes } = record.motion[element.dataset.quantity];
  const time = Float64Array.from(draws[0], (_, i) => timeOf(record, start + i));
  const shade = element.dataset.colour;
  const reaches = ([from, to], times) => times[0] < to - record.dt_s / 2 && times.at(-1) > from + record.dt_s / 2;

  function curves(range) {
    const traces = envelopes.flatMap(({ edges, low, high }) => {
      const times = Float64Array.from(edges, (i) => timeOf(record, i - 0.5));
      const [from, to] = within(times, range);
      const steps = (values) => [times.slice(from, to), Float32Array.of(...values, values.at(-1)).slice(from, to)];
      const style = { line: { width: 0.5, color: `${shade}66`, shape: "hv" } };
      return reaches(range, [times[0] + record.dt_s, times.at(-1) - record.dt_s]) ? band(steps(low), steps(high), `${shade}40`, style) : [];
    });
    const thinned = traces.length > 0;
    if (reaches(range, time))
      traces.push(...draws.map((values, i) => line(draws.length > 1 ? `Draw ${i}` : element.dataset.y, ...points(time, values, within(time, range)),
        { width: 0.9, color: shade }, { opacity: i ? 0.4 : 1 })).reverse());
    return { traces, thinned };
  }
  return { element, record, curves, rest: 0, strips: [], shapes: [], scale: element.dataset.quantity, windowed: true };
}

// The plots in `group` show one range of time, and those of one quantity have one scale.
async function link(group, records) {
  const tracks = all(".plot", group).map((element) => (element.matches(".motion") ? motionTrack : recordTrack)(element, records[element.dataset.channel]));
  const own = [...new Set(tracks.map((track) => track.record))];
  const whole = extent(own.flatMap((record) => [timeOf(record, 0), timeOf(record, record.samples - 1)]));
  const covering = (name) => extent(own.flatMap((record) => record[name] ?? []));
  const measured = own.some((record) => record.window_s) && covering("window_s");
  const buttons = [];

  function show(chosen) {
    const views = tracks.map((track) => {
      // Outside its window, the motion is not measured.
      const range = chosen === whole && track.windowed && measured ? measured : chosen;
      const view = track.curves(range);
      const [least, most] = extent(...view.traces.map((trace) => trace.y));
      const middle = least > most || (least <= track.rest && track.rest <= most) ? track.rest : (least + most) / 2;
      return { ...track, ...view, range, middle, reach: Math.max(most - middle, middle - least, 0) };
    });
    for (const note of all(".thinned", group)) note.hidden = !views.some((view) => view.thinned && note.parentElement.contains(view.element));
    for (const [button, target] of buttons) button.setAttribute("aria-pressed", target === chosen);
    return Promise.all(views.map(({ element, traces, strips, shapes, range, middle, scale }) => {
      const reach = 1.08 * Math.max(...views.filter((view) => view.scale === scale).map((view) => view.reach)) || 1;
      return Plotly.react(element, [...traces, ...strips], layout({
        margin: { l: 58, r: 12, t: 4, b: 20 }, shapes,
        xaxis: axis("", { range: [...range], hoverformat: ".7~g", showgrid: false, anchor: "free", position: 0 }),
        yaxis: axis(element.matches(".motion") ? "" : element.dataset.y, { range: [middle - reach, middle + reach], fixedrange: true, hoverformat: ".5~g", nticks: 5 }),
        yaxis2: { overlaying: "y", range: [0, 18], fixedrange: true, visible: false },
      }), { displayModeBar: false, doubleClick: false, showTips: false });
    }));
  }

  const close = group.matches(".close");
  const damage = own.flatMap((record) => record.views.slice(0, close ? undefined : Math.ceil(4 / own.length)));
  const named = damage.toSorted((a, b) => a.at_s - b.at_s).map((view) => [`${view.kind} at ${+view.at_s.toFixed(2)} s`, view.range_s]);
  const strong = covering("strong_phase_s");
  const margin = (strong[1] - strong[0]) / 5;
  if (margin > 0) named.unshift(["Strong phase", [Math.max(whole[0], strong[0] - margin), Math.min(whole[1], strong[1] + margin)]]);
  if (measured) named.unshift(["Event's window", measured]);
  for (const [label, range] of new Map([["Whole record", whole], ...named])) {
    const button = Object.assign(document.createElement("button"), { textContent: label, onclick: () => show(range) });
    buttons.push([group.querySelector("nav").appendChild(button), range]);
  }
  await show(close ? damage[0].range_s : whole);
  for (const { element } of tracks) {
    element.on("plotly_doubleclick", () => show(whole));
    element.on("plotly_relayout", (change) => {
      const range = [change["xaxis.range[0]"], change["xaxis.range[1]"]];
      if (!range.includes(undefined)) show(range);
    });
  }
}

// A report that was moved or sent on its own has no event page above it.
const back = document.getElementById("back");
if (back && decodeURIComponent(location.pathname.split("/").slice(-2).join("/")) !== back.dataset.from) back.remove();

start(() => {
  const records = unpack(document.getElementById("samples").textContent);
  return [...all(".spectrum").map(drawSpectrum), ...all(".linked").map((group) => link(group, records)), ...all(".epsd").map(drawEvolutionary)];
});
