// Times the panel in Pi's own interactive mode. Each figure includes one whole frame of Pi's.
import { InteractiveMode } from "@earendil-works/pi-coding-agent";
import { RealPi } from "../tests/support/real-pi.ts";
import { call, filler } from "../tests/support/scripted-model.ts";
import { medianMs } from "./timing.ts";

const tick = () => new Promise((done) => setImmediate(done));

/** A context of `live` messages, after `retired` entries that a compaction has left behind. */
async function sessionOf(live, retired) {
  const pi = await RealPi.start({ window: 2_000_000, piSettings: { quietStartup: true, theme: "dark" } });
  await pi.prompt("start", call("emit", { tag: "out", tokens: 100 }), "ok");
  const [reply, result] = pi.branch.flatMap((entry) => entry.message ?? []).slice(-3);
  const session = pi.session.sessionManager;
  const add = (messages) => {
    for (let index = 0; index < messages; index += 2) for (const each of [reply, result]) session.appendMessage(each);
  };
  add(retired);
  const first = session.appendMessage({ role: "user", content: filler("big", 250_000), timestamp: Date.now() });
  if (retired > 0) session.appendCompaction("summary", first, 0);
  add(live);
  session.appendMessage({ role: "user", content: "latest", timestamp: Date.now() });
  return pi;
}

async function measure(live, retired) {
  const pi = await sessionOf(live, retired);
  let type;
  const known = { columns: 100, rows: 40, kittyProtocolActive: false, start: (onInput) => (type = onInput) };
  const terminal = new Proxy(known, { get: (target, name) => target[name] ?? (() => {}) });
  const mode = new InteractiveMode(pi.runtime, { terminal, tuiMode: "regular" });
  await mode.init();
  const frame = () => mode.ui.render(100).slice(-40).join("");
  const press = async (...keys) => {
    for (const key of keys) {
      type(key);
      await Promise.resolve();
      frame();
    }
  };
  const open = async () => {
    void pi.session.prompt("/ledger");
    do await tick();
    while (!frame().includes("Context]"));
  };
  const row = { live, retired, "frame, no panel": await medianMs(frame), "first open": await medianMs(open, 1) };
  row["status line"] = await medianMs(() => pi.session.extensionRunner.emit({ type: "turn_start" }));
  row.open = await medianMs(() => press("\x1b").then(open));
  row.move = await medianMs(() => press("\x1b[A"));
  row["hide + undo"] = await medianMs(() => press("h", "u"));
  await press("\x1b[H", ...Array(retired > 0 ? 1 : 3).fill("\x1b[B"));
  row["1 MB preview, to end"] = await medianMs(() => press("\r", "\x1b[F", "\x1b"));
  row.search = await medianMs(() => press("/", "latest", "\r", "\x1b", "\x1b"));
  row.earlier = await medianMs(() => press("e", "\x1b"));
  mode.stop();
  await pi.stop();
  return row;
}

console.log("Milliseconds, median of 9");
console.table([await measure(20, 0), await measure(900, 0), await measure(900, 50_000)]);
