import type { AgentMessage } from "../events/pi-types.ts";
import { historyMessage } from "../projections/recall/history.ts";
import { previewOf, rangeOf } from "../projections/recall/listing.ts";
import { CUT_WORDS, exchangeAt } from "../projections/recall/originals.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { type Block, blocksOf, blockText, isPrivate, textOf } from "../projections/session/messages.ts";
import type { Item, Unit } from "../projections/session/transcript.ts";
import { isStandIn, type View } from "../projections/session/view.ts";
import { count } from "../projections/text.ts";
import type { Note } from "../reducers/notes.ts";
import { rowFor } from "./context-facts.ts";
import type { Reading, Section, Ui } from "./ui.ts";

function readableBlock(block: Block): string {
  if (block.type === "thinking") return `(thinking) ${blockText(block)}`;
  if (block.type !== "toolCall") return blockText(block);
  const fields = Object.entries(block.arguments ?? {}).map(
    ([name, value]) => `  ${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  return [`→ ${block.name}`, ...fields].join("\n");
}

function sourceOf(message: AgentMessage): string {
  return message.role === "toolResult" ? `${message.toolName} ${message.isError ? "error" : "result"}` : message.role;
}

function messageSection(message: AgentMessage, id: string, number?: number): Section {
  return {
    heading: [number, sourceOf(message), `id ${id}`].filter(Boolean).join(" · "),
    text: isPrivate(message) ? previewOf(message) : blocksOf(message).map(readableBlock).join("\n"),
    isRecord: message.role === "compactionSummary",
  };
}

function carriedSections({ transcript: { carried } }: View): Section[] {
  return carried ? [{ heading: "Carried over with it", text: textOf(carried), isRecord: true }] : [];
}

/** The messages of a row in full, and what the model is given in their place. */
export function unitReading(ledger: Ledger, unit: Unit): Reading {
  const { view } = ledger;
  const { size, state } = rowFor(view, unit);
  const fate = view.fates.get(unit);
  const whole = ({ message, position }: Item): AgentMessage => historyMessage(ledger, position) ?? message;
  return {
    title: `Message${unit.items.length > 1 ? "s" : ""} ${rangeOf([unit])} · ${size} tokens · ${state || "in context"}`,
    sections: [
      ...unit.items.map((item) => messageSection(whole(item), item.id, item.number)),
      ...(unit.items[0].number === 1 ? carriedSections(view) : []),
      ...(isStandIn(fate)
        ? [{ heading: "What the model is given instead", text: textOf(fate.message), isRecord: true }]
        : []),
    ],
  };
}

/** Any message of the branch as it was, with its call or its results, and what became of it. */
export function originalReading({ inquiries }: Pick<Ui, "inquiries">, ledger: Ledger, position: number): Reading {
  const { branch } = ledger;
  const { now, lines } = inquiries().fate(ledger, position);
  const messages = exchangeAt(ledger, position).flatMap((at) => {
    const message = historyMessage(ledger, at);
    return message ? messageSection(message, branch.idAt(at)) : [];
  });
  return {
    title: `The original of ${branch.idAt(position)} · ${now}`,
    sections: [{ text: lines.join("\n") }, ...messages],
  };
}

export function briefReading({ view }: Ledger): Reading {
  const { cut } = view.transcript;
  if (cut)
    return {
      title: CUT_WORDS[cut.kind].title,
      sections: [{ text: cut.text, isRecord: true }, ...carriedSections(view)],
    };
  const text =
    "Nothing has been left behind yet. After a rollover, the brief carries your requests and the checkpoint.";
  return { title: "No brief yet", sections: [{ text }] };
}

export const NO_NOTES = "The agent has saved no notes yet.";

/** The most recently written first. */
export function notesOf({ state }: Ledger): [string, Note][] {
  return [...state.notes].reverse().sort(([, a], [, b]) => b.updatedMs - a.updatedMs);
}

export function noteFacts({ text, updatedMs }: Note): string {
  const saved = new Date(updatedMs).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return `${count(text.trimEnd().split("\n").length, "line")} · ${saved}`;
}

export function noteReading(path: string, note: Note): Reading {
  return { title: `${path} · ${noteFacts(note)}`, sections: [{ text: note.text }] };
}

export function readingText({ title, sections }: Reading): string {
  return [title, ...sections.map(({ heading, text }) => (heading ? `${heading}\n${text}` : text))].join("\n\n");
}
