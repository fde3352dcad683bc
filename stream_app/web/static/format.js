const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
export const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
export const count = (n) => (n == null ? "–" : n < 10_000 ? Math.round(n).toLocaleString("en") : compact.format(n));

export function percent(share, digits = 0) {
  if (!Number.isFinite(share)) return "–";
  return !digits && share > 0 && share < 0.005 ? "<1%" : `${(100 * share).toFixed(digits)}%`;
}

export function duration(seconds) {
  if (seconds == null) return "–";
  for (const [unit, size] of [["d", 86_400], ["h", 3600], ["min", 60], ["s", 1]]) {
    if (seconds >= (size > 1 ? 2 : 1) * size) return `${Math.round(seconds / size)} ${unit}`;
  }
  return `${Math.round(1000 * seconds)} ms`;
}

/** As the ISO 8601 text has it, whatever the viewer's zone. */
export function clock(iso) {
  const day = new Date(iso.slice(0, 10)).toLocaleDateString("en-GB", {
    weekday: "short", day: "numeric", month: "short", timeZone: "UTC",
  });
  return `${day} ${iso.slice(11, 16)}`;
}

export const between = (from, to) => duration(Math.max(60, (Date.parse(to) - Date.parse(from)) / 1000));

export const period = (hours) =>
  ({ 24: "daily", 168: "weekly" })[hours] ?? (hours % 24 ? `${hours} h` : `${hours / 24} days`);
