// Everything that can happen. Each event is saved in one entry of the session; docs/events.md describes every field.
import type { Static } from "@sinclair/typebox";
import { oneOf, Type } from "./typebox.ts";

export const FORMAT_VERSION = 1;

const text = Type.String();
const optionalText = Type.Optional(Type.String());
const entryIds = Type.Array(Type.String());
/** A time that `Date` can hold. */
export const TimeMs = Type.Number({ minimum: 0, maximum: 8.64e15 });

const rule = {
  /** The messages that the rule applies to. */
  ids: entryIds,
  /** The size of the context before and after the event, at four characters a token. */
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

/** What every event has: the format version, its type, and who caused it. */
export const Envelope = Type.Object({ v: Type.Integer(), type: text, by: oneOf("agent", "user", "auto") });

/** The events that set or lift a rule on messages. The messages themselves stay in the session. */
const RULE_PAYLOADS = {
  /** The messages leave the context. The agent can still read them in its history. */
  hidden: Type.Object(rule),
  /** Hidden messages come back. */
  unhidden: Type.Object(rule),
  /** The messages leave the context until a reset. What the user removes also leaves the agent's history. */
  removed: Type.Object(rule),
  /** `text`, which `model` wrote, stands in for the messages. */
  summarized: Type.Object({ ...rule, id: text, text, model: text }),
  /** A log, written with no model, stands in for tool work. `ids` names each exchange by its assistant message. */
  folded: Type.Object({
    ...rule,
    id: text,
    reason: oneOf("requested", "saving", "cold-cache", "pressure"),
    /** Pi's threshold at the time, from which the saving is worked out. */
    compactAt: Type.Optional(Type.Number({ minimum: 1 })),
    /** For all logs from now on: the results whose text they show, and the room for everything else in them. */
    shown: Type.Optional(Type.Object({ pages: entryIds, roomChars: Type.Optional(Type.Number()) })),
  }),
  /** The fold or summary `id` is undone. */
  restored: Type.Object({ ...rule, id: text }),
  /** The messages never fold, and unfold if they had. */
  pinned: Type.Object(rule),
  /** The messages may fold again. */
  unpinned: Type.Object(rule),
  /** Every rule on the messages is cleared. */
  reset: Type.Object(rule),
};

/** What each event holds besides its envelope. */
export const PAYLOADS = {
  ...RULE_PAYLOADS,

  // Changes to the messages themselves

  /**
   * To make a request fit, messages lose their images or, given `chars`, the middle of their text. The last reported
   * usage is now too high by `freed` tokens.
   */
  trimmed: Type.Object({ ids: entryIds, chars: Type.Optional(Type.Integer({ minimum: 0 })), freed: Type.Number() }),
  /** Other extensions changed or emptied these fields of messages before a request. */
  altered: Type.Object({ changes: Type.Array(Type.Object({ id: text, fields: AlteredFields })) }),
  /** The user wants a text kept out of everything, on every branch. Only its length and two hashes are saved. */
  forgotten: Type.Object({ ...fingerprint, foundAs: Type.Optional(Type.Array(Type.Object(fingerprint))) }),

  // What the host saw

  /** A provider refused a request. `limit` is the most bytes or images that `model` is sent from now on. */
  refused: Type.Object({
    model: text,
    cause: oneOf("thinking", "alternation", "bytes", "images", "picture"),
    limit: Type.Optional(Type.Number()),
  }),
  /** Facts about tool work that the logs need, and the messages do not show. */
  observed: Type.Object({
    /** The working folder, the tools that only read, and the `keep` setting. */
    surroundings: Type.Optional(Type.Object({ cwd: text, readOnly: Type.Array(text), keep: Type.Array(text) })),
    /** A read lacked text that its file has, so another extension keeps some from the model. */
    redacts: Type.Optional(Type.Literal(true)),
    /** The exchange whose calls opened `dialogs`, and after which files were found `changed`. */
    replyId: optionalText,
    dialogs: Type.Optional(Type.Array(text)),
    changed: Type.Optional(Type.Array(text)),
  }),

  // Messages to the model, and switches

  /** The model was told that the context is `level` percent full, and that the messages `ids` could go. */
  noticed: Type.Object({
    level: Type.Number(),
    tokens: Type.Number(),
    cap: Type.Number(),
    percent: Type.Number(),
    ids: entryIds,
  }),
  /** Usage fell below every notice level, so each notice may come again. */
  rearmed: Type.Object({}),
  /** The model was reminded to save a checkpoint and ask for a new window. */
  reminded: Type.Object({ kind: oneOf("reminder", "urgent", "task-boundary") }),
  /** `/compact` ordered the agent to save a checkpoint. */
  checkpoint_requested: Type.Object({}),
  /** The last order to save a checkpoint came to nothing, and its message is no longer sent. */
  checkpoint_withdrawn: Type.Object({}),
  /** The model was told which roles `new_context` takes. */
  roles_listed: Type.Object({}),
  /** `/ledger` printed message numbers in a process that then ended. A later command can tell if they still hold. */
  listed: Type.Object({}),
  /** These tools of ours are the ones that the user now has turned off. */
  tools_switched: Type.Object({ off: Type.Array(text) }),

  // Notes

  /** A note was written or added to. `foreign` marks a write that is no checkpoint, such as another agent's. */
  note_written: Type.Object({
    path: text,
    mode: oneOf("write", "append"),
    text,
    foreign: Type.Optional(Type.Boolean()),
    /** For a note that another package saved: its times there. */
    original: Type.Optional(
      Type.Object({ createdMs: Type.Optional(TimeMs), updatedMs: TimeMs, appendOnly: Type.Optional(Type.Boolean()) }),
    ),
  }),
  /** All notes are dropped. Only another package's entries are read as this. */
  notes_cleared: Type.Object({}),
  /** Whether a script's writes of notes all went through, where the transcript cannot show it. */
  writes_settled: Type.Object({ saved: Type.Boolean(), pending: Type.Optional(Type.Boolean()) }),

  // Cuts. A rollover or a seal is normally saved in a compaction entry, which holds its text. Where the host cannot
  // compact, the event holds the text, and cuts the context by itself: before `keptFrom`, or else before the event.

  /** A new window began. `brief` is its first message, when the event cuts by itself. */
  rolled_over: Type.Object({
    windowId: text,
    previousWindowId: text,
    reason: oneOf("requested", "compact", "threshold", "budget", "idle"),
    role: optionalText,
    brief: optionalText,
    keptFrom: optionalText,
  }),
  /** This compaction repeats, for Pi, a rollover that had cut by itself. `brief` is for a compaction with no text. */
  anchored: Type.Object({ brief: optionalText }),
  /** The model was told that a rollover failed, and that the old window stays. */
  rollover_failed: Type.Object({}),
  /** The first window gets its id. Only another package's entries are read as this. */
  window_named: Type.Object({ windowId: text }),
  /** A record replaced older messages, in the same window. `text` is that record, when the event cuts by itself. */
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
export type RuleEvent = EventOf<keyof typeof RULE_PAYLOADS>;

/** An event, with the place and time of the entry that holds it. */
export interface Recorded<Event = LedgerEvent> {
  event: Event;
  entryId: string;
  /** The entry's index on the branch. */
  position: number;
  timeMs: number;
}
