/** Windows and budget periods, as Unix seconds in UTC. */

export const DAY = 86_400;
const SECONDS = { hour: 3600, day: DAY, week: 7 * DAY };
const FIRST_MONDAY = 4 * DAY;
const MEAN_MONTH = 30.436875 * DAY;

export type WindowName = "hour" | "day" | "week" | "month";
export type Period = "day" | "week" | "month" | "year";
/** From a start up to, but not including, an end. */
export type Span = [start: number, end: number];

/** The hour, day, week (from Monday), month or year that holds a moment. */
export function spanOf(name: WindowName | Period, moment: number): Span {
  if (name === "month" || name === "year") {
    const date = new Date(moment * 1000);
    const [first, months] = name === "month" ? [date.getUTCMonth(), 1] : [0, 12];
    const startOf = (month: number) => Date.UTC(date.getUTCFullYear(), month) / 1000;
    return [startOf(first), startOf(first + months)];
  }
  const length = SECONDS[name];
  const start = Math.floor((Math.floor(moment) - FIRST_MONDAY) / length) * length + FIRST_MONDAY;
  return [start, start + length];
}

/** The windows that start in the period that holds a moment. */
export function windowStarts(name: WindowName, period: Period, moment: number): number[] {
  const [[start, end], starts] = [spanOf(period, moment), [] as number[]];
  for (let at = spanOf(name, start - 1)[1]; at < end; at = spanOf(name, at)[1]) starts.push(at);
  return starts;
}

/** The fewest windows that can start in one period, as they do in February 2015 and its year. */
export function fewestWindows(name: WindowName, period: Period): number {
  return windowStarts(name, period, Date.UTC(2015, 1, 10) / 1000).length;
}

/** Windows whose starts are fewer seconds apart than this lie within one period's length. */
export function shortestStretch(name: WindowName, period: Period): number {
  const seconds = fewestWindows("day", period) * DAY;
  return name === "week" ? seconds - (seconds % SECONDS.week) : seconds;
}

/** Counted from January 1970. */
export function monthOf(moment: number): number {
  return windowsBetween("month", 0, moment);
}

/** How many windows later the second moment's is than the first's. */
export function windowsBetween(name: WindowName, earlier: number, later: number): number {
  // A month's start is never more than a few days from where even months would put it.
  const length = name === "month" ? MEAN_MONTH : SECONDS[name];
  return Math.round((spanOf(name, later)[0] - spanOf(name, earlier)[0]) / length);
}

export function overlap(left: [...Span, ...unknown[]], right: [...Span, ...unknown[]]): boolean {
  return left[0] < right[1] && right[0] < left[1];
}
