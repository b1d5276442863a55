// Rates worked out from the counters that successive polls return.

const windowMillis = 120_000;
// A cached counter moves in steps, as each node reserves about a minute's worth.
const smoothingMillis = (sequence) => (sequence.mode === "cached" ? 60_000 : 5_000);
const width = 180;
const height = 28;

export class Rate {
  #samples = [];

  // add notes a counter's value. A new period or life of the counter starts afresh.
  add(sequence, at) {
    const sample = { at, last: BigInt(sequence.last), life: sequence.created_at + (sequence.period ?? ""), total: 0 };
    const previous = this.#samples.at(-1);
    if (previous) {
      const risen = previous.life === sample.life && sample.last > previous.last ? sample.last - previous.last : 0n;
      // After a hand-back the counter falls, and must not count twice on its way up again.
      if (previous.life === sample.life && !risen) sample.last = previous.last;
      sample.total = previous.total + Number(risen / BigInt(sequence.increment));
      const earlier = this.#samples.findLast((s) => at - s.at >= smoothingMillis(sequence));
      sample.rate = perSecond(earlier ?? this.#samples[0], sample);
    }
    this.#samples = [...this.#samples.filter((s) => at - s.at < windowMillis), sample];
  }

  // current is undefined until there are two samples.
  get current() {
    return this.#samples.at(-1).rate;
  }

  get average() {
    return perSecond(this.#samples[0], this.#samples.at(-1));
  }

  chart(className) {
    const rated = this.#samples.filter((s) => s.rate !== undefined);
    const peak = Math.max(...rated.map((s) => s.rate)) || 1;
    const now = this.#samples.at(-1).at;
    const points = rated.map((s) => [width * (1 - (now - s.at) / windowMillis), height - 1 - (height - 3) * s.rate / peak]);
    const chart = shape("svg", { class: "chart " + className, viewBox: `0 0 ${width} ${height}`, "aria-hidden": true });
    if (points.length) {
      chart.append(
        shape("polygon", { points: [[points[0][0], height], ...points, [width, height]].join(" ") }),
        shape("polyline", { points: points.join(" ") }));
    }
    return chart;
  }
}

const perSecond = (from, to) => (to.at > from.at ? 1000 * (to.total - from.total) / (to.at - from.at) : 0);

function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}
