// One series as a Plotly chart. Points are evenly spaced, since commits' dates tie and go backwards.

const TONES = { bad: "--bad", unsure: "--unsure", good: "--good", new: "--note", past: "--muted" };
const LABEL_PIXELS = 70;

/** Escapes text for Plotly, which reads its labels as a subset of HTML, links included. */
function plain(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}

function hoverText(chart, origin, value, spread, runs) {
  const lines = [
    `<b>${plain(quantity(value, chart))}</b>${spread === null ? "" : ` ±${(spread * 100).toFixed(2)}%`}`,
    `${origin.commit ? `commit ${plain(origin.commit)}` : "no commit"}, ${origin.date}`,
    plain(origin.machine),
    runs && `median of ${runs} runs`,
  ];
  return lines.filter(Boolean).join("<br>");
}

function dateTicks(origins, from, to, width) {
  const step = Math.max(1, Math.ceil((to - from) / Math.max(2, width / 130)));
  const tickvals = [];
  for (let i = Math.min(origins.length - 1, Math.floor(to)); i >= Math.max(0, from); i -= step) tickvals.push(i);
  return { tickvals, ticktext: tickvals.map((i) => origins[i].date) };
}

/** The steps' labels, each on the lowest line where it does not run into the one before. */
function markLabels(marks, [from, to], width) {
  const ends = [];
  return marks
    .filter(({ index }) => from <= index && index - 1 <= to)
    .sort((a, b) => a.index - b.index)
    .flatMap(({ index, text, tone }) => {
      const place = ((index - from) / (to - from)) * width;
      const line = [0, 1].find((n) => place - (ends[n] ?? -Infinity) > LABEL_PIXELS);
      if (line === undefined) return [];
      ends[line] = place;
      const font = { color: colour(TONES[tone]) };
      return { x: index - 0.5, yref: "paper", y: 1, yanchor: "bottom", yshift: 18 * line, showarrow: false, text, font, bgcolor: colour("--page") };
    });
}

/** Draws a chart. `zoom` names the part of the browser's history entry that keeps its range. */
async function drawChart(holder, zoom, chart, origins) {
  const { values, spreads, reruns } = unpackPoints(chart);
  const sorted = values.filter(Number.isFinite).sort((a, b) => a - b);
  const middle = sorted[sorted.length >> 1] ?? 0;
  const [size, unit] = unitFor(middle, chart);
  const x = values.map((_, i) => i);
  const edge = (sign) => ({
    x,
    y: values.map((value, i) => (value + sign * Math.abs(value) * (spreads[i] ?? 0)) / size),
    mode: "lines",
    line: { width: 0 },
    hoverinfo: "skip",
  });
  const traces = [
    edge(-1),
    { ...edge(1), fill: "tonexty", fillcolor: `${colour("--note")}30` },
    {
      x,
      y: values.map((value) => value / size),
      mode: "lines+markers",
      line: { color: colour("--note"), width: 1.25 },
      marker: { size: values.length > 100 ? 3 : 6 },
      text: values.map((value, i) => hoverText(chart, origins[i], value, spreads[i], reruns.get(i))),
      hoverinfo: "text",
    },
  ];
  const margin = Math.max(0.5, values.length / 100);
  const whole = [-margin, values.length - 1 + margin];
  const ticks = ([from, to]) => dateTicks(origins, from, to, holder.clientWidth);
  const labels = (range) => markLabels(chart.marks, range, holder.clientWidth - 100);
  const layout = {
    margin: { l: 10, r: 40, t: 42, b: 28 },
    showlegend: false,
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family: "system-ui, sans-serif", size: 12, color: colour("--muted") },
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    hovermode: "x",
    hoverdistance: -1,
    hoverlabel: { bgcolor: colour("--panel"), bordercolor: colour("--rule"), font: { color: colour("--text") }, align: "left" },
    xaxis: { range: whole, ...ticks(whole), tickangle: 0, showgrid: false, zeroline: false },
    yaxis: {
      title: { text: plain(unit) },
      automargin: true,
      gridcolor: colour("--rule"),
      zeroline: false,
      autorangeoptions: { include: [-0.5, 0.5].map((side) => (middle / size) * (1 + side * chart.span)) },
    },
    shapes: chart.marks.map(({ index, tone }) => ({
      type: "line", x0: index - 0.5, x1: index - 0.5, yref: "paper", y0: 0, y1: 1,
      line: { color: colour(TONES[tone]), width: 1.5, dash: "dot" },
    })),
    annotations: labels(whole),
  };
  await Plotly.newPlot(holder, traces, layout, { displayModeBar: false, responsive: true, showTips: false, doubleClick: "reset" });
  holder.on("plotly_relayout", (change) => {
    if (!Object.keys(change).some((key) => key.startsWith("xaxis.range"))) return;
    const { xaxis, yaxis } = holder.layout;
    remember({ [zoom]: { "xaxis.range": xaxis.range, "yaxis.range": yaxis.range } });
    const { tickvals, ticktext } = ticks(xaxis.range);
    Plotly.relayout(holder, { "xaxis.tickvals": tickvals, "xaxis.ticktext": ticktext, annotations: labels(xaxis.range) });
  });
  if (history.state?.[zoom]) await Plotly.relayout(holder, history.state[zoom]);

  // Picking a point names its run below the chart. Going there at once would spoil a double click.
  let picked = values.length;
  const pick = (point) => {
    picked = Math.min(Math.max(point, 0), values.length - 1);
    const { run, commit, date } = origins[picked];
    const link = element("a", { href: `#run/${encodeURIComponent(run)}` }, `run ${run}`);
    holder.nextElementSibling.replaceChildren(`${quantity(values[picked], chart)} on ${date} `, element("code", { className: "copy", tabIndex: 0 }, commit), " ", link);
  };
  holder.on("plotly_click", ({ points }) => pick(points[0].pointIndex));
  holder.addEventListener("keydown", (event) => {
    const point = { ArrowLeft: picked - 1, ArrowRight: picked + 1, Home: 0, End: values.length }[event.key];
    if (point === undefined || event.altKey) return;
    event.preventDefault();
    pick(point);
    Plotly.Fx.hover(holder, [{ curveNumber: 2, pointNumber: picked }]);
  });
}
