const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const dates = new Intl.DateTimeFormat("en-GB", { weekday: "short", day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });

export const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
export const DAY_MS = 86_400_000;
export const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
export const count = (n) => (n == null ? "–" : n < 10_000 ? Math.round(n).toLocaleString("en") : compact.format(n));
export const rate = (n) => (n && n < 10 ? n.toFixed(1) : count(n));
export const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const capitalised = (text) => text && text[0].toUpperCase() + text.slice(1);

export function percent(share, digits = 0) {
  if (!Number.isFinite(share)) return "–";
  if (!digits && share > 0 && share < 0.005) return "<1%";
  return !digits && share < 1 && share >= 0.995 ? ">99%" : `${(100 * share).toFixed(digits)}%`;
}

export function duration(seconds) {
  if (seconds == null) return "–";
  for (const [unit, size] of [["years", 31_557_600], ["days", 86_400], ["h", 3600], ["min", 60], ["s", 1]]) {
    if (seconds >= (size > 1 ? 2 : 1) * size) return `${Math.round(seconds / size)} ${unit}`;
  }
  return `${Math.round(1000 * seconds)} ms`;
}

export const between = (from, to) => duration(Math.max(60, (Date.parse(to) - Date.parse(from)) / 1000));

/** `nowS` is the server's, since the viewer's clock may be wrong. `then` is ISO 8601 or seconds. */
export const ago = (then, nowS) => `${duration(Math.max(1, nowS - (typeof then === "string" ? Date.parse(then) / 1000 : then)))} ago`;

// These read ISO 8601 as it is written, whatever the viewer's zone.
export const day = (iso) => dates.format(new Date(iso.slice(0, 10))).replace(",", "");
export const hour = (iso) => iso.slice(11, 16);
export const clock = (iso) => `${day(iso)}, ${hour(iso)}`;
export const addDays = (iso, days) => new Date(Date.parse(iso.slice(0, 10)) + days * DAY_MS).toISOString().slice(0, 10);

/** The same moment on a clock that is `offsetMin` ahead of UTC, with no zone. */
export const local = (iso, offsetMin) => new Date(Date.parse(iso) + 60_000 * offsetMin).toISOString().slice(0, 19);
export const offsetOf = (iso) => (Date.parse(`${iso.slice(0, 19)}Z`) - Date.parse(iso)) / 60_000;
export const utc = (seconds) => new Date(1000 * seconds).toISOString().slice(0, 19);

/** With no more of the date than it takes beside `anchor`. A weekday further off could be the last one or the next. */
export function near(iso, anchor, namesDay = false) {
  const days = Math.abs(Date.parse(iso.slice(0, 10)) - Date.parse(anchor.slice(0, 10))) / DAY_MS;
  return days === 0 && !namesDay ? hour(iso) : days < 4 ? `${day(iso).slice(0, 3)} ${hour(iso)}` : clock(iso);
}

/** Both ends name their day, unless they share that of the time that they are `around`. */
export function range(ends, around, anchor) {
  const isOneDay = ends.every((end) => day(end) === day(around));
  return ends.map((end) => (isOneDay ? hour(end) : near(end, anchor, true))).join(" to ");
}

export const period = (hours) =>
  ({ 24: "daily", 168: "weekly" })[hours] ?? (hours % 24 ? `${hours} h` : `${hours / 24} days`);
