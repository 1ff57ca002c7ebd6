import type { Static } from "@sinclair/typebox";
import { oneOf, Type } from "./typebox.ts";

export const FORMAT_VERSION = 1;

const text = Type.String();
const optionalText = Type.Optional(Type.String());
const entryIds = Type.Array(Type.String());
/** A time that `Date` can hold. */
export const TimeMs = Type.Number({ minimum: 0, maximum: 8.64e15 });

const rule = {
  ids: entryIds,
  /** The managed context around the event, at four characters a token. */
  size: Type.Optional(Type.Object({ before: Type.Number(), after: Type.Number() })),
};

const fingerprint = {
  length: Type.Integer({ minimum: 1, maximum: 1e6 }),
  rolling: Type.Integer(),
  salt: text,
  digest: text,
};

const AlteredFields = Type.Object({
  content: Type.Optional(Type.Union([text, Type.Array(Type.Object({ type: text }))])),
  summary: optionalText,
  command: optionalText,
  output: optionalText,
});

export const Envelope = Type.Object({ v: Type.Integer(), type: text, by: oneOf("agent", "user", "auto") });

/** What each event holds besides its envelope. docs/events.md describes them. */
export const PAYLOADS = {
  hidden: Type.Object(rule),
  unhidden: Type.Object(rule),
  removed: Type.Object(rule),
  summarized: Type.Object({ ...rule, id: text, text, model: text }),
  /** `ids` names each exchange by its assistant message. `compactAt` is Pi's threshold, which the saving depends on. */
  folded: Type.Object({
    ...rule,
    id: text,
    reason: oneOf("requested", "saving", "cold-cache", "pressure"),
    compactAt: Type.Optional(Type.Number({ minimum: 1 })),
    /** From here on: the results whose text the logs show, and the room for the rest of all logs. */
    shown: Type.Optional(Type.Object({ pages: entryIds, roomChars: Type.Optional(Type.Number()) })),
  }),
  restored: Type.Object({ ...rule, id: text }),
  pinned: Type.Object(rule),
  unpinned: Type.Object(rule),
  reset: Type.Object(rule),

  /** Messages lose their images or, given `chars`, the middle of their text. The last reply had seen `freed` tokens of it. */
  trimmed: Type.Object({ ids: entryIds, chars: Type.Optional(Type.Integer({ minimum: 0 })), freed: Type.Number() }),
  /** What other extensions made of these messages before a request: the fields that they changed or emptied. */
  altered: Type.Object({ changes: Type.Array(Type.Object({ id: text, fields: AlteredFields })) }),
  /** Text to keep out of everything, on every branch of the file. It is known by its length and two hashes alone. */
  forgotten: Type.Object({ ...fingerprint, foundAs: Type.Optional(Type.Array(Type.Object(fingerprint))) }),
  /** A provider refused a request. `limit` is the most bytes or images that it is to be sent from now on. */
  refused: Type.Object({
    model: text,
    cause: oneOf("thinking", "alternation", "bytes", "images", "picture"),
    limit: Type.Optional(Type.Number()),
  }),

  /** What only the host can see of tool work. `dialogs` and `changed` belong to the exchange of `replyId`. */
  observed: Type.Object({
    surroundings: Type.Optional(Type.Object({ cwd: text, readOnly: Type.Array(text), keep: Type.Array(text) })),
    /** A read lacked text that its file has, so another extension keeps some from the model. */
    redacts: Type.Optional(Type.Literal(true)),
    replyId: optionalText,
    dialogs: Type.Optional(Type.Array(text)),
    changed: Type.Optional(Type.Array(text)),
  }),

  noticed: Type.Object({
    level: Type.Number(),
    tokens: Type.Number(),
    cap: Type.Number(),
    percent: Type.Number(),
    ids: entryIds,
  }),
  rearmed: Type.Object({}),
  reminded: Type.Object({ kind: oneOf("reminder", "urgent", "task-boundary") }),
  checkpoint_requested: Type.Object({}),
  /** The last such request came to nothing, and its message is no longer sent. */
  checkpoint_withdrawn: Type.Object({}),
  roles_listed: Type.Object({}),
  /** The user was given message numbers by a process that then ended, so only the session can remember when. */
  listed: Type.Object({}),
  tools_switched: Type.Object({ off: Type.Array(text) }),

  /** `foreign` marks a write that is not this agent's checkpoint, such as another agent's. */
  note_written: Type.Object({
    path: text,
    mode: oneOf("write", "append"),
    text,
    foreign: Type.Optional(Type.Boolean()),
    /** For a note first written elsewhere: what is known of it there. */
    original: Type.Optional(
      Type.Object({ createdMs: Type.Optional(TimeMs), updatedMs: TimeMs, appendOnly: Type.Optional(Type.Boolean()) }),
    ),
  }),
  notes_cleared: Type.Object({}),

  /** The end of a script that wrote notes, where the transcript cannot show whether they all went through. */
  writes_settled: Type.Object({ saved: Type.Boolean(), pending: Type.Optional(Type.Boolean()) }),

  /** Outside a compaction entry, `brief` makes the event cut the context by itself, from `keptFrom` or from here. */
  rolled_over: Type.Object({
    windowId: text,
    previousWindowId: text,
    reason: oneOf("requested", "compact", "threshold", "budget", "idle"),
    role: optionalText,
    brief: optionalText,
    keptFrom: optionalText,
  }),
  rollover_failed: Type.Object({}),
  /** The compaction that hands such a cut over to Pi. `brief` takes the place of a compaction's missing text. */
  anchored: Type.Object({ brief: optionalText }),
  /** Gives the first window its id ahead of any rollover. */
  window_named: Type.Object({ windowId: text }),
  /** Outside a compaction entry, `text` makes the event cut the context by itself, as `brief` does for a rollover. */
  sealed: Type.Object({ text: optionalText, keptFrom: optionalText }),
  /** The user's words and the checkpoint, to follow the summary that Pi wrote in `compactionId`. */
  carried: Type.Object({ compactionId: text, text }),
};

export type Actor = Static<typeof Envelope>["by"];
export type EventType = keyof typeof PAYLOADS;
export type EventOf<Type extends EventType> = {
  [Each in Type]: { type: Each; by: Actor } & Static<(typeof PAYLOADS)[Each]>;
}[Type];
export type LedgerEvent = EventOf<EventType>;
export type RuleEvent = EventOf<
  "hidden" | "unhidden" | "removed" | "summarized" | "folded" | "restored" | "pinned" | "unpinned" | "reset"
>;

/** An event, with the place and time of the entry that holds it. */
export interface Recorded<Event = LedgerEvent> {
  event: Event;
  entryId: string;
  /** The entry's index on the branch. */
  position: number;
  timeMs: number;
}
