
// Draws what event.py packed, and sorts the table.

const SYMBOLS = { complete: "circle", usable: "square", "usable with intervals": "diamond", "not judged": "circle-open", uncertain: "triangle-up" };

function drawMotions(element) {
  const { points } = unpack(element.dataset.chart);
  const placed = points[0].distance_km !== null;
  const place = (point) => (placed ? point.distance_km : points.indexOf(point));
  const figure = (value) => +value.toPrecision(3);
  const traces = [...new Set(points.map((point) => point.verdict))].map((verdict) => {
    const alike = points.filter((point) => point.verdict === verdict);
    const shade = colour("tone", document.querySelector(`.point.${verdict.replaceAll(" ", "-")}`));
    return {
      name: verdict, mode: "markers", x: alike.map(place), y: alike.map((point) => point.median),
      marker: { color: shade, size: verdict === "complete" ? 8 : 9, symbol: SYMBOLS[verdict] },
      error_y: {
        visible: verdict !== "complete", color: shade, thickness: 1.3, width: 3,
        array: alike.map((point) => point.high - point.median), arrayminus: alike.map((point) => point.median - point.low),
      },
      hovertemplate: "%{hovertext}<extra></extra>",
      hovertext: alike.map(({ name, distance_km, low, median, high }) =>
        `<b>${text(name)}</b>${placed ? `, ${figure(distance_km)} km` : ""}<br>${figure(median)} m/s² = ${figure(median / G_M_S2)} g<br>` +
        `${low === high ? "" : `${figure(low)} to ${figure(high)}; `}${verdict}`),
    };
  });
  const [near, far] = extent(points.map(place));
  const [least, most] = extent(points.flatMap((point) => [point.low || point.median, point.high]));
  const names = { tickvals: points.map(place), ticktext: points.map((point) => text(point.name)), automargin: true, range: [-0.5, far + 0.5] };
  const title = "Epicentral distance (km)";
  return plot(element, traces, layout({
    hovermode: "closest",
    xaxis: !placed ? axis("", names) : near > 0 ? logAxis(title, near / 1.25, far * 1.25, 8) : axis(title),
    yaxis: logAxis("m/s²", least / 1.5, most * 1.5, 10),
  }));
}

// Rows with nothing in the column come last, whichever way it is sorted.
function sortBy(heading) {
  const rising = heading.getAttribute("aria-sort") !== "ascending";
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
  const body = heading.closest("table").tBodies[0];
  const key = (row) => row.cells[heading.cellIndex].dataset;
  const [known, unknown] = [true, false].map((wanted) => [...body.rows].filter((row) => Boolean(key(row).value ?? key(row).text) === wanted));
  const order = (a, b) => ("text" in a ? a.text.localeCompare(b.text, "en", { numeric: true }) : a.value - b.value);
  body.append(...known.sort((a, b) => (rising ? 1 : -1) * order(key(a), key(b))), ...unknown);
}

for (const button of all("thead button")) button.onclick = () => sortBy(button.parentElement);
start(() => all(".distance").map(drawMotions));
