import { isBlank } from "../text.ts";
import type { Ledger } from "./ledger.ts";
import { isOwnWrite } from "./observations.ts";

/** The agent's own notes from its last batch of writes, and the position of the reply that wrote them. */
export function checkpointOf({
  branch,
  state,
}: Ledger): { replyAt: number; savedAt: number; paths: string[] } | undefined {
  const newest = branch.lastEvent("note_written");
  // The newest write is nearly always the one, and the search passes every event since.
  const last = !newest || isOwnWrite(newest.event) ? newest : branch.events.findLast(({ event }) => isOwnWrite(event));
  if (!last) return undefined;
  const replyAt = branch.lastOfRole("assistant", last.position);
  const written: string[] = [];
  for (let position = replyAt + 1; position <= last.position; position++) {
    for (const { event } of branch.eventsAt(position))
      if (event.type === "note_written" && isOwnWrite(event)) written.push(event.path);
  }
  const paths = [...new Set(written)].filter((path) => !isBlank(state.notes.get(path)?.text ?? ""));
  return paths.length > 0 ? { replyAt, savedAt: last.position, paths } : undefined;
}
