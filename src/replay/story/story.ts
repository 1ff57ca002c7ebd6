// Tells what became of a message, a file or a phrase: for `pi-ledger explain`, and for `/ledger` in Pi.
import { historyMessage } from "../../projections/recall/history.ts";
import { phraseFinder } from "../../projections/recall/matching.ts";
import { recordsOf } from "../../projections/recall/originals.ts";
import { timeOf } from "../../projections/session/branch.ts";
import { tokensOf } from "../../projections/session/messages.ts";
import { count, formatNumber, isBlank, oneLine } from "../../projections/text.ts";
import { localTime, table } from "../terminal.ts";
import type { Explainer, Explanation } from "./explanation.ts";
import { type Mention, type Subject, speakerOf, whatOf } from "./mentions.ts";

const STAND_IN_CHARS = 240;
/** More rows than this would push the answer off the screen. */
export const MAX_ROWS = 15;

export interface Story extends Explanation {
  id: string;
  inContext: boolean;
  /** When it came in. */
  timeMs: number;
  /** The rest is absent for an entry that is no message, or is private. */
  role?: string;
  from?: string;
  tokens?: number;
  preview?: string;
}

export function storyOf(explainer: Explainer, mention: Mention): Story {
  const { ledger } = explainer;
  const entry = ledger.branch.entries[mention.position];
  const message = historyMessage(ledger, mention.position);
  const explanation = explainer.explain(mention.position);
  return {
    id: entry?.id ?? "",
    inContext: explanation.state === "in-context",
    timeMs: entry ? timeOf(entry) : 0,
    ...(message && { role: message.role, from: speakerOf(message), tokens: tokensOf(message) }),
    ...(message && { preview: whatOf(ledger, mention) }),
    ...explanation,
  };
}

/** Where it is now, in a word or two. */
export function whereabouts({ state, standIn, causes }: Explanation): string {
  if (state === "in-context") return "in view";
  if (standIn?.whole) return "quoted";
  if (state !== "compacted") return state.replaceAll("-", " ");
  return causes.at(-1)?.type === "sealed" ? "sealed" : "compacted";
}

function standInWords({ standIn }: Story): string {
  if (!standIn) return "Nothing stands for it.";
  if (standIn.whole) return `Its text is in ${standIn.name}, word for word.`;
  if (isBlank(standIn.text)) return `It has no line of its own in ${standIn.name}.`;
  return `In ${standIn.name}: ${oneLine(standIn.text, STAND_IN_CHARS)}`;
}

/** When it came in, when and why it left, what stands for it, and the way back. */
export function fateOf(story: Story): [label: string, texts: string[]][] {
  const isMessage = story.state !== "not-a-message";
  const causes = story.causes.map(({ timeMs, why }) => `${localTime(timeMs)}  ${why}`);
  const hasLeft = isMessage && causes.length > 0 && story.state !== "shortened";
  return [
    ["Came in", isMessage ? [localTime(story.timeMs)] : []],
    [isMessage ? "Left" : "It records", causes],
    ["Now", hasLeft ? [standInWords(story)] : []],
    ["Get it back", story.waysBack],
  ];
}

export function storyLines(story: Story): string[] {
  const { id, number, verdict, from, tokens = 0, preview } = story;
  return [
    `${id}${number ? ` (message ${number})` : ""} is ${verdict}.`,
    ...(from ? [`  ${from}, ~${formatNumber(tokens)} tokens: ${preview}`] : []),
    "",
    ...table(fateOf(story).flatMap(([label, texts]) => texts.map((text, row) => ["", row === 0 ? label : "", text]))),
  ];
}

/** The story of something that may appear in many messages. */
export interface Findings {
  asked: string;
  kind: Subject["kind"];
  /** The model is still given it: in one of those messages, or in a record. */
  inContext: boolean;
  total: number;
  inView: number;
  /** The records that hold the phrase, or text of the file. */
  heldBy: string[];
  /** The first, and the newest. */
  messages: Story[];
}

export function findingsOf(explainer: Explainer, asked: string, subject: Subject, maxRows = MAX_ROWS): Findings {
  const { kind, mentions } = subject;
  const inView = mentions.filter(({ position }) => explainer.isInView(position)).length;
  const find = phraseFinder(asked);
  const holders =
    kind === "phrase"
      ? recordsOf(explainer.ledger).flatMap(({ name, text }) => (find(text) ? name : []))
      : mentions.flatMap(({ resultAt = -1 }) => explainer.recordQuoting(resultAt) ?? []);
  const heldBy = [...new Set(holders)];
  const shown = mentions.filter((_mention, index) => index === 0 || index > mentions.length - maxRows);
  return {
    asked,
    kind,
    inContext: inView > 0 || heldBy.length > 0,
    total: mentions.length,
    inView,
    heldBy,
    messages: shown.map((mention) => storyOf(explainer, mention)),
  };
}

export function headline({ asked, kind, total, inView, heldBy }: Omit<Findings, "messages">): string {
  const name = oneLine(asked, 80);
  const places = heldBy.slice(-3).join(" and ");
  if (total === 0) return places ? `"${name}" is only in ${places}.` : `Nothing on this branch matches "${name}".`;
  const found = {
    message: name,
    rule: `${name} took ${count(total, "item")}`,
    file: `${name} was read or changed in ${count(total, "call")}`,
    phrase: `"${name}" is in ${count(total, "message")}`,
  }[kind];
  if (inView === total) return `${found}. The model still sees ${total === 1 ? "it" : "all of them"}.`;
  const seen =
    inView > 0 ? `still sees ${formatNumber(inView)} of them` : `no longer sees ${total === 1 ? "it" : "any of them"}`;
  const held = kind === "file" ? "Text of the file is" : "The words are";
  return `${found}. The model ${seen}.${places && ` ${held} kept in ${places}.`}`;
}

function findingRows({ messages, total, kind }: Findings): string[] {
  if (messages.length === 0) return [];
  const rows = messages.map((story) => {
    const left = story.causes[0] ? localTime(story.causes[0].timeMs).slice(5, 16) : "";
    const what = kind === "phrase" ? `${story.from}: ${story.preview}` : (story.preview ?? "");
    return [localTime(story.timeMs).slice(5, 16), left, whereabouts(story), story.id, oneLine(what, 100)];
  });
  const lines = table([["CAME IN", "LEFT", "NOW", "ID", "WHAT"], ...rows]);
  if (total > messages.length) lines.splice(2, 0, `… ${formatNumber(total - messages.length)} more …`);
  return lines;
}

export function findingsLines(findings: Findings): string[] {
  const { messages, total } = findings;
  const [only] = messages;
  if (only && total === 1) return [headline(findings), "", ...storyLines(only)];
  const latestGone = messages.findLast((story) => story.causes.length > 0);
  return [
    headline(findings),
    ...(only ? ["", ...findingRows(findings)] : []),
    ...(latestGone ? ["", "The newest one that left:", ...storyLines(latestGone)] : []),
  ];
}
