// Other extensions' tools, and the four ways in which work leaves the context.
import { expect } from "vitest";
import { call, emit, newContext, save, startPi } from "./harness.ts";

export const noise = (count, tokens = 2000, tag = "N") =>
  Array.from({ length: count }, (_, index) => emit(`${tag}${index}`, tokens));

export const prose = (chars) => "and so on ".repeat(chars / 10);

/** An extension with these tools. Each answers with a text, with the next of several, or by `(args, ctx)`. */
export const toolsOf =
  (answers, annotations = {}) =>
  (api) => {
    for (const [name, answer] of Object.entries(answers)) {
      const texts = [answer].flat();
      api.registerTool({
        name,
        label: name,
        description: name,
        annotations: annotations[name],
        parameters: { type: "object", properties: {} },
        async execute(_id, args, _signal, _update, ctx) {
          const next = texts.length > 1 ? texts.shift() : texts[0];
          const text = typeof next === "function" ? await next(args, ctx) : next;
          return { content: [{ type: "text", text }], details: {} };
        },
      });
    }
  };

export const read = (path, more = {}) => call("read", { path, ...more });
export const edit = (path, oldText, newText) => call("edit", { path, edits: [{ oldText, newText }] });
export const bash = (command) => call("bash", { command });

/** `after` are the replies that make what came before them leave, within the same run. */
const EXITS = {
  fold: { options: {}, after: () => noise(60), event: "folded" },
  seal: { options: { window: 60_000 }, after: () => noise(90), event: "sealed" },
  rollover: { options: {}, after: () => [...noise(3), save("STATE"), newContext()], event: "rolled_over" },
  summary: {
    options: { settings: { normalCompaction: true }, window: 100_000 },
    after: () => noise(7),
    event: "carried",
  },
};
export const EVERY_EXIT = Object.keys(EXITS);

/** Starts Pi with `leave(start, ...replies)`, which runs them, has them leave, and gives the next request's text. */
export async function startLeaving(exit, options = {}) {
  const { after, event, options: own } = EXITS[exit];
  const pi = await startPi({ ...own, ...options, settings: { ...own.settings, ...options.settings } });
  pi.leave = async (start, ...replies) => {
    const begin = typeof start === "string" ? () => pi.session.prompt(start) : start;
    await pi.run(begin, ...replies, ...after(), "done");
    if (exit === "summary") {
      await pi.compact();
      await pi.prompt("go on");
    }
    expect(pi.eventsOf(event).length).toBeGreaterThan(0);
    expect(pi.last.text).not.toContain("N0 pad");
    return pi.last.text;
  };
  return pi;
}
