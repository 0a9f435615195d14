// Numbers as the terminal shows them. What was not measured is a dash.

const orDash = (format) => (value) => (Number.isFinite(value) ? format(value) : "–");
const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

export const count = orDash((value) => whole.format(value));
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const rounded = orDash((value) =>
  Math.abs(value) >= 99.95 || value === 0 ? count(value) : value.toPrecision(3));
export const dollars = orDash((value) => `$${value >= 1 && value < 100 ? value.toFixed(2) : rounded(value)}`);

/** Only none and all are shown as 0% and 100%. */
export const percent = orDash((share) => {
  if (share === 0 || share === 1) return `${100 * share}%`;
  const shown = share > 0 && share < 1 ? Math.min(Math.max(share, 0.001), 0.999) : share;
  return `${(100 * shown).toFixed(1)}%`;
});

const TIME_UNITS = [
  { name: "h", ms: 3.6e6, from: 7.2e6 },
  { name: "min", ms: 6e4, from: 1.2e5 },
  { name: "s", ms: 1e3, from: 999.5 },
  { name: "ms", ms: 1, from: -Infinity },
];
export const timeUnit = (ms) => TIME_UNITS.find((unit) => ms >= unit.from);
export const span = orDash((ms) => `${rounded(ms / timeUnit(ms).ms)} ${timeUnit(ms).name}`);

/** An instant of the run, exact enough to tell requests apart. */
export const instant = orDash((ms) =>
  `${(ms / 1000).toLocaleString("en-US", { minimumFractionDigits: 3 })} s`);

export const largest = (values) => values.reduce((most, value) => (value > most ? value : most), 0);
