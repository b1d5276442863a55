// Polls the node, and asks for a token when the node wants one.

import { get, token } from "./api.js";
import { byID } from "./dom.js";
import "./lookups.js";
import { showCluster, showHealth } from "./nodes.js";
import { sequences } from "./sequences.js";
import { workers } from "./workers.js";

const pollMillis = 2000;

async function poll() {
  try {
    showCluster(await get(["cluster"]));
    byID("content").hidden = false;
    byID("content").classList.remove("stale");
    byID("sign-out").hidden = !token.get();
    // The lists are not awaited: without a quorum they stall while the nodes still answer.
    sequences.refresh();
    workers.refresh();
  } catch (error) {
    if (error.status === 401 || error.status === 403) return askForToken(error);
    showHealth("bad", error.status ? error.message : "This node does not answer");
    byID("content").classList.add("stale");
  }
  setTimeout(pollWhenVisible, pollMillis);
}

function pollWhenVisible() {
  if (document.hidden) document.addEventListener("visibilitychange", pollWhenVisible, { once: true });
  else poll();
}

function askForToken(refusal) {
  byID("token-problem").textContent = token.get() ? refusal.message : "";
  token.forget();
  showHealth("", "Token needed");
  byID("identity").textContent = "";
  byID("content").hidden = byID("sign-out").hidden = true;
  byID("sign-in").hidden = false;
  byID("token").focus();
}

byID("sign-in").onsubmit = (event) => {
  event.preventDefault();
  const given = byID("token").value.trim();
  // fetch would throw on such a header, which would look like a node that is down.
  if (/[^ -~]/.test(given)) {
    byID("token-problem").textContent = "A token holds only printable ASCII characters.";
    return;
  }
  token.set(given);
  byID("token").value = "";
  byID("sign-in").hidden = true;
  poll();
};

byID("sign-out").onclick = () => {
  token.forget();
  location.reload();
};

poll();
