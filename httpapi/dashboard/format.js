// Numbers and times for people. 64-bit values arrive as strings and stay exact.

const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const scientific = new Intl.NumberFormat("en", { notation: "scientific", maximumSignificantDigits: 2 });

export const exact = (value) => BigInt(value).toLocaleString("en");

export const rough = (value) => (value < 1e15 ? short : scientific).format(value).replace("E", "e");

export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

const units = [["year", 31557600], ["day", 86400], ["hour", 3600], ["minute", 60]];

export function span(seconds) {
  const [unit, size] = units.find(([, size]) => seconds >= 2 * size) ?? ["second", 1];
  return plural(Math.max(0, Math.round(seconds / size)), unit);
}

export const instant = (time) => new Date(time).toISOString().replace("T", " ").replace("Z", " UTC");
