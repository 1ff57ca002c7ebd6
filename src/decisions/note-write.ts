import type { EventOf } from "../events/schema.ts";
import { ROOT_AGENT } from "../projections/recall/notes.ts";
import { clip, formatNumber } from "../projections/text.ts";
import type { Notes } from "../reducers/notes.ts";
import { type Refusal, refuse } from "./facts.ts";

export const MAX_NOTE_BYTES = 1_000_000;
const MAX_PATH_CHARS = 500;

export interface NotePath {
  /** Undefined for a relative path, which belongs to the caller. */
  agent?: string;
  path: string;
}

/** A prefix may be empty or end in a slash; a note's own path may not. */
export function parseNotePath(given: string, as: "note" | "prefix"): NotePath | Refusal {
  const bad = (why: string): Refusal =>
    refuse("bad-path", `The path ${JSON.stringify(clip(given, 80))} ${why}. Use a relative path such as "plan.md".`);
  if (given.length > MAX_PATH_CHARS) return bad(`is longer than ${MAX_PATH_CHARS} characters`);
  if (/\p{Cc}/u.test(given) || !given.isWellFormed()) return bad("has a control or broken character");
  const absolute = /^(\/.+?)\/notes(?:\/(.*))?$/.exec(given);
  if (given.startsWith("/") && !absolute)
    return bad(`is absolute, but not under an agent's notes, such as ${ROOT_AGENT}/notes/`);
  const path = absolute ? (absolute[2] ?? "") : given;
  const segments = path.split("/");
  if (as === "prefix" && segments.at(-1) === "") segments.pop();
  if (segments.some((segment) => segment === "" || segment === "." || segment === ".."))
    return bad('has an empty, "." or ".." part');
  return { agent: absolute?.[1], path };
}

function utf8Bytes(text: string): number {
  return new TextEncoder().encode(text).length;
}

export function decideNoteWrite(
  notes: Notes,
  write: Omit<EventOf<"note_written">, "type" | "by">,
): EventOf<"note_written"> | Refusal {
  const whole = (write.mode === "append" ? (notes.get(write.path)?.text ?? "") : "") + write.text;
  // A UTF-16 unit takes one to three bytes, so most notes need no count.
  if (whole.length > MAX_NOTE_BYTES || (whole.length * 3 > MAX_NOTE_BYTES && utf8Bytes(whole) > MAX_NOTE_BYTES)) {
    return refuse(
      "too-large",
      `A note may hold ${formatNumber(MAX_NOTE_BYTES)} UTF-8 bytes. Shorten it, or use a second path.`,
    );
  }
  return { type: "note_written", by: "agent", ...write };
}
