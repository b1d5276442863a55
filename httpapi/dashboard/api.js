// Calls the node that served the page.

const tokenKey = "raftid-token";
const timeoutMillis = 8000;

export const token = {
  get: () => sessionStorage.getItem(tokenKey),
  set: (value) => sessionStorage.setItem(tokenKey, value),
  forget: () => sessionStorage.removeItem(tokenKey),
};

// getText fetches /v1/ followed by the segments. It throws an Error that has
// the reply's status, if there was a reply.
export async function getText(segments, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== ""));
  const reply = await fetch(`v1/${segments.map(encodeURIComponent).join("/")}?${query}`, {
    headers: token.get() ? { Authorization: "Bearer " + token.get() } : {},
    signal: AbortSignal.timeout(timeoutMillis),
  });
  if (reply.ok) return reply.text();
  const body = await reply.json().catch(() => null);
  throw Object.assign(new Error(body?.error?.message ?? `HTTP ${reply.status}`), { status: reply.status });
}

export const get = async (segments, parameters) => JSON.parse(await getText(segments, parameters));
