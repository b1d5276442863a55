import { byID, element, facts, fill, pill } from "./dom.js";
import { exact, instant, plural } from "./format.js";

const worryingSkewMillis = 1000;

// The browser's clock may be the wrong one, so leases are timed by the cluster's.
let offsetMillis = 0;
export const clusterNow = () => Date.now() + offsetMillis;

export function showHealth(level, text) {
  byID("health").className = "pill " + level;
  byID("health").textContent = text;
}

export function showCluster(cluster) {
  if (cluster.time) offsetMillis = Date.parse(cluster.time) - Date.now();
  const ailing = cluster.nodes.filter((node) => !node.reachable || node.problem).length;
  if (!cluster.leader) showHealth("bad", "No leader");
  else if (cluster.sealed) showHealth("bad", "Sealed");
  else if (ailing) showHealth("warn", `${plural(ailing, "node")} not ready`);
  else showHealth("good", "Healthy");
  byID("identity").textContent = cluster.id
    ? `cluster ${cluster.id.slice(0, 12)} · term ${cluster.term} · as seen by ${cluster.node}`
    : `${cluster.node} has not joined a cluster`;
  byID("recovery").textContent = [
    cluster.sealed && "This cluster was restored and issues nothing until raftid unseal is run.",
    cluster.create_off && "Creation on first use is off until raftid unseal --allow-create is run.",
    cluster.windows_held_since && `Worker leases are held back for each namespace's max_ttl from ${instant(cluster.windows_held_since)}.`,
  ].filter(Boolean).join(" ");
  fill(byID("nodes"), cluster.nodes.map(card));
}

function role(node) {
  if (!node.reachable) return pill("bad", "unreachable");
  if (node.leader) return pill("leader", "leader");
  return node.voter ? pill("", "follower") : pill("warn", "non-voter");
}

function card(node) {
  const skew = `${node.skew_ms > 0 ? "+" : ""}${exact(node.skew_ms)} ms`;
  const known = (value) => (node.reachable ? value : "–");
  return element("article", node.leader ? "card leader" : "card",
    element("div", "heading", element("h3", "", node.name), element("span", "quiet mono user", node.address), role(node)),
    facts({
      Applied: known(exact(node.applied)),
      Lag: known(exact(node.lag)),
      Clock: known(element("span", Math.abs(node.skew_ms) >= worryingSkewMillis ? "warn" : "", skew)),
      Version: node.version || "–",
    }),
    element("p", "problem", node.problem));
}
