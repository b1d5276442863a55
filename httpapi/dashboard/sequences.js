import { get } from "./api.js";
import { byID, element, fillTable, pill } from "./dom.js";
import { exact, rough, span } from "./format.js";
import { PagedList } from "./list.js";
import { Rate } from "./rate.js";

const pageSize = 25;
const centurySeconds = 100 * 31557600;
const prefix = byID("prefix");

// rates holds only the sequences on the page.
let rates = new Map();

export const sequences = new PagedList({
  pager: byID("sequence-pager"),
  problem: byID("sequence-problem"),
  load: (after) => get(["sequences"], { prefix: prefix.value.trim(), after, limit: pageSize }),
  show(page) {
    rates = new Map(page.sequences.map(({ name }) => [name, rates.get(name) ?? new Rate()]));
    for (const sequence of page.sequences) rates.get(sequence.name).add(sequence, performance.now());
    fillTable(byID("sequences"), page.sequences.map(row),
      prefix.value ? "No sequence's name begins so." : "No sequences yet. Make one with: raftid sequence create NAME");
  },
});

prefix.oninput = () => sequences.restart();

function row(sequence) {
  const rate = rates.get(sequence.name);
  return element("tr", "",
    element("td", "user", element("strong", "", sequence.name), element("small", "", details(sequence))),
    element("td", "", pill(sequence.mode, sequence.mode)),
    element("td", "number mono", exact(sequence.mark)),
    element("td", "number", rate.current === undefined ? "–" : rough(rate.current)),
    element("td", "", rate.chart(sequence.mode)),
    headroom(sequence, rate.average));
}

const details = (sequence) => [
  sequence.format,
  sequence.reset && `resets ${sequence.reset}`,
  sequence.scramble && "scrambled",
  sequence.increment !== "1" && `step ${sequence.increment}`,
  sequence.redis && "Redis key",
].filter(Boolean).join(" · ");

function headroom(sequence, perSecond) {
  const remaining = Number(sequence.remaining);
  // Periods after the first begin near zero, whatever the start.
  const capacity = (Number(sequence.max) - (sequence.reset ? 0 : Number(sequence.start))) / Number(sequence.increment) + 1;
  const share = Math.min(1, remaining / capacity);
  const level = share < 0.05 ? "bad" : share < 0.2 ? "warn" : "good";
  const bar = element("span", "");
  bar.style.width = `${100 * share}%`;
  const seconds = remaining / perSecond;
  return element("td", "",
    element("span", "gauge " + level, bar),
    remaining ? `${rough(remaining)} left ` : element("span", "bad", "exhausted"),
    remaining > 0 && seconds < centurySeconds && element("small", "", `${span(seconds)} at this rate`));
}
