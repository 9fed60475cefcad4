
// Draws what event.py packed, shows the chosen event, and sorts the table.

const SYMBOLS = { complete: "circle", usable: "square", "usable with intervals": "diamond", "not judged": "cross", uncertain: "triangle-up" };
const MOST_LABELS = 60;

const [events, preferredOnly] = ["event", "preferred"].map((id) => document.getElementById(id));

async function drawMotions(element) {
  const { points: every } = unpack(element.dataset.chart);
  const points = every.filter((point) => point.preferred || !preferredOnly?.checked);
  const placed = every[0].distance_km !== null;
  const place = (point) => (placed ? point.distance_km : every.indexOf(point));
  const traces = [...new Set(points.map((point) => point.verdict))].map((verdict) => {
    const alike = points.filter((point) => point.verdict === verdict);
    const shade = colour("tone", document.querySelector(`.point.${verdict.replaceAll(" ", "-")}`));
    return {
      name: verdict, mode: placed && points.length <= MOST_LABELS ? "markers+text" : "markers",
      x: alike.map(place), y: alike.map((point) => point.median), customdata: alike.map((point) => point.href),
      text: alike.map((point) => (point.preferred ? text(point.station) : "")), textposition: "top right", textfont: { size: 10 },
      marker: { color: shade, size: 9, symbol: alike.map((point) => SYMBOLS[verdict] + (point.preferred ? "" : "-open")) },
      error_y: {
        visible: alike.some((point) => point.low < point.high), color: shade, thickness: 1.3, width: 0,
        array: alike.map((point) => point.high - point.median), arrayminus: alike.map((point) => point.median - point.low),
      },
      hovertemplate: "%{hovertext}<extra></extra>",
      hovertext: alike.map(({ name, distance_km, low, median, high, lines }) => [
        `<b>${text(name)}</b>${placed ? `, ${figure(distance_km)} km` : ""}: ${verdict}`,
        `${figure(median)} m/s² = ${figure(median / G_M_S2)} g${low === high ? "" : ` (${figure(low)} to ${figure(high)} m/s²)`}`,
        ...lines.map(text),
      ].join("<br>")),
    };
  });
  const [near, far] = extent(every.map(place));
  const [least, most] = extent(every.flatMap((point) => [point.low || point.median, point.high]));
  const [wider, taller] = [far / near, most / least].map((ratio) => 1.25 * ratio ** 0.12); // room for the names
  const names = { tickvals: every.map(place), ticktext: every.map((point) => text(point.name)), automargin: true, range: [-0.5, far + 0.5] };
  const title = "Epicentral distance (km)";
  await plot(element, traces, layout({
    hovermode: "closest",
    xaxis: !placed ? axis("", names) : near > 0 ? logAxis(title, near / 1.25, far * wider, 8) : axis(title),
    yaxis: logAxis("m/s²", least / 1.5, most * taller, 10),
  }));
  element.on("plotly_click", ({ points: [point] }) => point.customdata && location.assign(point.customdata));
  element.on("plotly_hover", ({ points: [point] }) => element.classList.toggle("over", Boolean(point.customdata)));
  element.on("plotly_unhover", () => element.classList.remove("over"));
  element.on("plotly_afterplot", () => thinLabels(element));
  thinLabels(element);
}

// A name that would lie on a point or on an earlier name is left to the hover box.
function thinLabels(element) {
  const taken = all("path.point", element).map((point) => point.getBoundingClientRect());
  for (const [label, box] of all(".textpoint", element).map((each) => [each, each.getBoundingClientRect()])) {
    const covered = taken.some((other) => other.left < box.right && box.left < other.right && other.top < box.bottom && box.top < other.bottom);
    label.style.visibility = covered ? "hidden" : "";
    if (!covered) taken.push(box);
  }
}

// Only the plots that show are drawn, since a folder may hold hundreds of events.
function show() {
  const key = events?.value ?? "";
  for (const view of all(".view")) view.hidden = view.dataset.view !== key;
  for (const body of all("tbody"))
    body.hidden = Boolean(key && body.dataset.view !== key) || Boolean(preferredOnly?.checked && body.dataset.choice === "not preferred");
  document.getElementById("instruments").classList.toggle("one-event", Boolean(key));
  return all(".view:not([hidden]) .distance").map(drawMotions);
}

// The address holds the choices, so that they outlast a visit to a report. A report's link names its own row.
function choose() {
  const choices = Object.entries({ event: events?.value, preferred: preferredOnly?.checked }).filter(([, value]) => value);
  history.replaceState(null, "", `#${new URLSearchParams(choices)}`);
  show();
}

function arrive() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const row = all("tbody").find((body) => body.dataset.report === asked.get("report"));
  const key = row?.dataset.view ?? asked.get("event");
  if (events) events.value = [...events.options].some((option) => option.value === key) ? key : "";
  if (preferredOnly) preferredOnly.checked = asked.has("preferred");
  const drawn = show();
  row?.classList.add("asked");
  row?.scrollIntoView({ block: "nearest" });
  return drawn;
}

// Rows with nothing in the column come last, whichever way it is sorted.
function sortBy(heading) {
  const rising = heading.getAttribute("aria-sort") !== "ascending";
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
  const key = (body) => body.rows[0].cells[heading.cellIndex]?.dataset ?? {};
  const [known, unknown] = [true, false].map((wanted) => all("tbody").filter((body) => Boolean(key(body).value ?? key(body).text) === wanted));
  const order = (a, b) => ("text" in a ? a.text.localeCompare(b.text, "en", { numeric: true }) : a.value - b.value);
  heading.closest("table").append(...known.sort((a, b) => (rising ? 1 : -1) * order(key(a), key(b))), ...unknown);
}

for (const button of all("thead button")) button.onclick = () => sortBy(button.parentElement);
addEventListener("beforeprint", () => all("details").forEach((notes) => (notes.open = true)));
start(() => {
  document.getElementById("choices")?.addEventListener("change", choose);
  return arrive();
});
