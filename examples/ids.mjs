// Draws IDs from raftid over HTTP. Run it with Node.js 18 or later: node ids.mjs

const servers = process.env.RAFTID_SERVER ?? "http://127.0.0.1:7701,http://127.0.0.1:7702,http://127.0.0.1:7703";
const token = process.env.RAFTID_TOKEN;

// Asks each node in turn. Repeating a draw is safe: at worst it skips IDs.
// Keep the IDs as strings, or use BigInt: a Number rounds them above 2^53.
async function draw(path) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  let failure;
  for (const server of servers.split(",")) {
    try {
      const reply = await fetch(server + path, { method: "POST", headers, signal: AbortSignal.timeout(6000) });
      if (reply.ok) return (await reply.json()).ids;
      failure = new Error(await reply.text());
      if (reply.status !== 503) break;
    } catch (unreachable) {
      failure = unreachable;
    }
  }
  throw failure;
}

// start creates the sequence at first use, and is ignored after that.
console.log("order", ...(await draw("/v1/sequences/order_no/next?start=100001")));
console.log("snowflakes", ...(await draw("/v1/snowflakes/default/next?count=3")));
