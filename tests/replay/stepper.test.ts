import * as fc from "fast-check";
import { expect, test } from "vitest";
import { projectRequest } from "../../src/projections/request/project.ts";
import { Ledger } from "../../src/projections/session/ledger.ts";
import { managedTokens } from "../../src/projections/session/view.ts";
import { Requests } from "../../src/replay/requests.ts";
import { Stepper, stepsOf } from "../../src/replay/stepper.ts";
import { event, exchange, reply, transcript, user } from "../support/replay.ts";

const ids = (from, count) => Array.from({ length: count }, (_, n) => `e${from + n}`);

/** Each takes a number that picks among the entries so far. */
const MOVES = [
  (n) => [user(`prompt ${n}`)],
  (n) => [reply(`reply ${n}`)],
  (n) => exchange("read", { path: `${n}` }, "text ".repeat(40)),
  (n) => exchange("read", { path: `${n}` }, "never answered").slice(0, 1),
  () => exchange("read", {}, "never asked").slice(1),
  () => [reply("failed", { stopReason: "error" })],
  () => [reply(" ")],
  ...["hidden", "removed", "unhidden", "reset", "pinned"].map((type) => (n) => [event(type, { ids: ids(n - 2, 3) })]),
  (n) => [event("folded", { id: `f${n}`, reason: "requested", ids: ids(n - 5, 6) })],
  (n) => [event("summarized", { id: `s${n}`, model: "m", text: "gist", ids: ids(n - 1, 2) })],
  (n) => [{ type: "compaction", summary: "summary", firstKeptEntryId: `e${n}`, tokensBefore: 0 }],
  (n) => [{ type: "context_edit", targetId: `e${n}`, replacement: null }],
];

/** Enough is hidden for the stepper to set it aside. */
const MUCH_HIDDEN = [
  ...ids(1, 250).map((id) => user(id)),
  event("hidden", { ids: ids(1, 240) }),
  reply("ok"),
  event("pinned", { ids: ["e250"] }),
];

test("stepping gives the requests and sizes that a ledger built afresh gives", async () => {
  const moves = fc.array(fc.tuple(fc.constantFrom(...MOVES.keys()), fc.nat(30), fc.boolean()), {
    maxLength: 40,
    size: "max",
  });
  const property = fc.property(fc.boolean(), moves, (muchHidden, chosen) => {
    const parts = muchHidden ? [...MUCH_HIDDEN] : [user("start")];
    for (const [move, back, answered] of chosen) {
      parts.push(...MOVES[move](Math.max(1, parts.length - back)), ...(answered ? exchange("ls", {}, "files") : []));
    }
    const entries = transcript(parts)
      .trim()
      .split("\n")
      .slice(1)
      .map((line) => JSON.parse(line));
    const stepper = new Stepper("s");
    const requests = new Requests();
    for (const { entry, position, requestFor } of stepsOf(entries)) {
      if (requestFor) {
        const { view } = new Ledger("s").advance(entries.slice(0, position));
        requests.next(stepper.view);
        expect(requests.messages).toEqual(projectRequest(view));
        expect(stepper.size).toEqual({ managed: managedTokens(view), unmanaged: view.transcript.unmanagedTokens });
      }
      stepper.advance([entry]);
    }
  });
  const unhide = MOVES.findIndex((move) => move(3)[0].data?.type === "unhidden");
  await fc.assert(property, { seed: 6, numRuns: 200, examples: [[true, [[unhide, 30, true]]]] });
});
