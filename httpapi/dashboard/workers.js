import { get } from "./api.js";
import { byID, element, fillTable } from "./dom.js";
import { exact, span } from "./format.js";
import { PagedList } from "./list.js";
import { clusterNow } from "./nodes.js";

const pageSize = 100;
const chooser = byID("namespace");

export const workers = new PagedList({
  pager: byID("worker-pager"),
  problem: byID("worker-problem"),
  async load(after) {
    const { namespaces } = await get(["snowflakes"], { limit: 1000 });
    const namespace = namespaces.find(({ name }) => name === (chooser.value || "default")) ?? namespaces[0];
    const page = namespace ? await get(["snowflakes", namespace.name, "workers"], { after, limit: pageSize }) : { workers: [] };
    return { ...page, namespaces, namespace };
  },
  show({ workers, namespaces, namespace }) {
    const names = namespaces.map(({ name }) => name);
    // Rebuilding the options would close the menu under the reader's hand.
    if (names.join() !== [...chooser.options].map(({ value }) => value).join()) {
      chooser.replaceChildren(...names.map((name) => new Option(name, name, false, name === namespace.name)));
    }
    byID("namespace-facts").textContent = namespace ? describe(namespace) : "";
    workers.sort((a, b) => a.module.localeCompare(b.module) || a.host.localeCompare(b.host) || a.worker - b.worker);
    fillTable(byID("workers"), workers.map(row), "No worker ID is leased.");
  },
});

chooser.onchange = () => {
  byID("decode-namespace").value = chooser.value;
  workers.restart();
};

const describe = ({ leased, workers, last_usable }) =>
  `${exact(leased)} of ${exact(workers.max - workers.min + 1)} worker IDs leased · usable until ${last_usable.split("T")[0]}`;

const secondsUntil = (time) => (Date.parse(time) - clusterNow()) / 1000;

const row = (lease) => element("tr", "",
  element("td", "user", element("strong", "", lease.module || "–")),
  element("td", "user", lease.host || "–"),
  element("td", "number mono", lease.worker),
  element("td", "quiet", `${span(-secondsUntil(lease.renewed_at))} ago`),
  element("td", "quiet", `in ${span(secondsUntil(lease.not_after))}`, lease.released && " (released)"));
