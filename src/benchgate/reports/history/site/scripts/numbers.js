"use strict";
// Numbers as cases.py packs them, and in the units that people read them in.

const SPREAD_STEPS = 10000;
const UNKNOWN_SPREAD = 0xffff;

function unpack(text, Kind) {
  return Array.from(new Kind(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer));
}

function unpackPoints(chart) {
  return {
    values: unpack(chart.values, chart.exact ? Float64Array : Float32Array),
    spreads: unpack(chart.spreads, Uint16Array).map((steps) =>
      steps === UNKNOWN_SPREAD ? null : steps / SPREAD_STEPS,
    ),
    reruns: new Map(chart.reruns),
  };
}

/** The size and the name of the unit that suits a value. A count is never scaled. */
function unitFor(value, { unit, exact }) {
  const powers = (first, factor, names) => names.map((name, i) => [first * factor ** i, name]);
  const prefixes = ["", "k", "M", "G", "T", "P"];
  let steps = [[1, unit]];
  if (exact) return steps[0];
  if (unit === "s") steps = powers(1e-9, 1000, ["ns", "µs", "ms", "s"]);
  else if (unit === "B") steps = powers(1, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
  else if (unit === "B/s" || unit === "FLOP/s") steps = powers(1, 1000, prefixes.map((p) => p + unit));
  return steps.find(([size]) => Math.abs(value) / size < 999.5) ?? steps.at(-1);
}

function quantity(value, chart) {
  const [size, unit] = unitFor(value, chart);
  const digits = chart.exact ? { maximumFractionDigits: 2 } : { maximumSignificantDigits: 4 };
  return `${(value / size).toLocaleString("en-US", digits)} ${unit}`.trim();
}
