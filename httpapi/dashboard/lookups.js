// The two forms: decoding a snowflake and finding a record.

import { get, getText } from "./api.js";
import { byID, element, facts } from "./dom.js";
import { instant } from "./format.js";

const value = (id) => byID(id).value.trim();

// answer shows what look returns, or why it failed, for the newest submission.
function answer(form, output, look) {
  let newest = 0;
  form.onsubmit = async (event) => {
    event.preventDefault();
    const submission = ++newest;
    const children = await look().catch((error) => [element("p", "problem", error.message)]);
    if (submission === newest) output.replaceChildren(...children);
  };
}

answer(byID("decode"), byID("decoded"), async () => {
  const id = await get(["snowflakes", value("decode-namespace"), "decode", value("decode-id")]);
  return [facts({ Time: instant(id.unix_ms), Datacenter: id.datacenter, Worker: id.worker, Sequence: id.sequence })];
});

answer(byID("lookup"), byID("record"), async () => {
  const path = ["sequences", value("lookup-sequence"), "records"];
  const wanted = byID("lookup-value").value;
  const text = wanted && value("lookup-by") === "number"
    ? await getText([...path, wanted.trim()])
    : await getText(path, wanted ? { key: wanted } : { order: "desc", limit: 1 });
  // JSON.parse would round a long number in the data; its source text is kept instead.
  const reply = JSON.parse(text, (_, parsed, { source }) => (typeof parsed === "number" ? JSON.rawJSON(source) : parsed));
  const record = reply.records ? reply.records[0] : reply;
  if (!record) throw new Error(wanted ? "No record has that key." : "The sequence has no records.");
  const lines = JSON.stringify(record.data, null, 2).split("\n");
  return [
    facts({ Number: record.id, Key: record.key, Created: instant(record.created_at) }),
    element("pre", "user", ...lines.map((line) => element("div", "", line))),
  ];
});
