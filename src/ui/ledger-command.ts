import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { isRefusal } from "../decisions/facts.ts";
import { parseNotePath } from "../decisions/note-write.ts";
import { select } from "../decisions/selection.ts";
import { MANAGE_CONTEXT, RULE_WORDS } from "../events/names.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { clip, messageOf, shortTokens, unquoted } from "../projections/text.ts";
import { type ManageRequest, parseManageRequest } from "../tools/manage-context.ts";
import { act, forUser, isRenumbered, markListed, type Outcome } from "./actions.ts";
import { numbersWidth, overviewOf, rowFor } from "./context-facts.ts";
import { forgetCommand } from "./forget-command.ts";
import { listingText, savingsText, withLoader } from "./inquiry-commands.ts";
import { settingCommand } from "./notes-command.ts";
import { rivalWarnings } from "./notes-facts.ts";
import {
  briefReading,
  NO_NOTES,
  noteFacts,
  noteReading,
  notesOf,
  originalReading,
  readingText,
  unitReading,
} from "./readings.ts";
import type { Ui } from "./ui.ts";

const LOOKING = [
  ["", "what the model is given"],
  ["search TEXT", "find anything in this session, also what has left"],
  ["explain WHAT", "what became of a file, a phrase or a message"],
  ["earlier", "what came before the last seal or new window"],
  ["show RANGE|ID", "those messages in full"],
  ["savings [SINCE]", "what you have saved; SINCE is 2026-03-01, 30d or 4w"],
  ["page [FILE]", "this session as a web page"],
  ["settings [KEY VALUE]", "see or change the settings"],
  ["notes [PATH]", "the agent's notes, or one of them"],
  ["brief", "what this window started from"],
  ["list [COUNT]", "the agent's own listing"],
  ["stats", "the agent's own figures"],
];
const CHANGING = [
  ...Object.values(RULE_WORDS).map((words) => [
    `${words.action} ${"takes" in words ? words.takes : "RANGE"}`,
    words.about,
  ]),
  ["forget [TEXT]", "keep a pasted key from the model, for good"],
];
const HELP = [
  ...[...LOOKING, ...CHANGING].map(([usage = "", about]) => `/ledger ${usage.padEnd(20)}  ${about}`),
  "A RANGE is 3, 3-10, 3-10,14 or all.",
].join("\n");

/** Null when the word is complete, so that Enter then runs the command. */
export function completionsOf(typed: string): AutocompleteItem[] | null {
  const items = [...LOOKING, ...CHANGING].map(([usage = "", description]) => ({
    value: usage.split(" ")[0] ?? "",
    label: usage,
    description,
  }));
  const matching = items.filter(({ value }) => value !== "" && value.startsWith(typed));
  return matching.length === 0 || matching.some(({ value }) => value === typed) ? null : matching;
}

const RENUMBERED =
  "Nothing changed: the messages have been renumbered since the last listing. Look again with /ledger.";

function contextText(ui: Pick<Ui, "pi" | "journal" | "factsOf" | "rivals" | "reports">, ctx: ExtensionContext): string {
  const { usage, kinds, saved } = overviewOf(ui, ctx);
  const { view } = ui.journal.read(ctx);
  markListed(ui.journal, ctx);
  const rows = view.transcript.units.map((unit) => {
    const { numbers, label, size, state, preview } = rowFor(view, unit);
    const columns = `${numbers.padStart(numbersWidth(view))} ${label.padEnd(7)} ${size.padStart(4)}`;
    return `${columns}  ${state && `[${state}] `}${preview}`;
  });
  return [
    `Context: ${usage} · ${saved}`,
    ...(rows.length > 0 ? [kinds.map(({ kind, tokens }) => `${kind} ${shortTokens(tokens)}`).join(" · ")] : []),
    ...(rows.length > 0 ? rows : ["No messages yet."]),
    ...rivalWarnings(ui, ctx),
    "/ledger search TEXT also finds what has left. /ledger help lists the rest.",
  ].join("\n");
}

function messagesText(ui: Pick<Ui, "inquiries">, ledger: Ledger, asked: string): string {
  const position = ledger.branch.positionOf(asked);
  if (position !== undefined) return readingText(originalReading(ui, ledger, position));
  const selection = select(ledger, "user", asked, Number.POSITIVE_INFINITY);
  if (isRefusal(selection)) {
    const isId = /^[\da-f]{8,}$/.test(asked);
    throw new Error(isId ? `No message on this branch has the id ${clip(asked, 40)}.` : forUser(selection.message));
  }
  return selection.units.map((unit) => readingText(unitReading(ledger, unit))).join("\n\n") || "No messages yet.";
}

function notesText(ledger: Ledger, typed: string): string {
  const listing = notesOf(ledger).map(([path, note]) => `${path} · ${noteFacts(note)}`);
  if (!typed) return listing.length > 0 ? [...listing, "/ledger notes PATH shows one."].join("\n") : NO_NOTES;
  const target = parseNotePath(typed, "note");
  if (isRefusal(target)) throw new Error(target.message);
  const note = ledger.state.notes.get(target.path);
  if (!note) throw new Error(`There is no note ${JSON.stringify(clip(typed, 80))}. /ledger notes lists them.`);
  return readingText(noteReading(target.path, note));
}

function skipOf(typed: string): number {
  if (/^\d*$/.test(typed)) return Number(typed);
  throw new Error("/ledger earlier takes the number of newer rows to skip. To look for text, use /ledger search.");
}

function requestOf(action: string, rest: string): ManageRequest {
  const [, range, model] = (action === "summarize" && /^(.*)\s(\S+\/\S+)$/s.exec(rest)) || [rest, rest];
  try {
    return parseManageRequest(action === "list" ? { action, limit: rest } : { action, range, model });
  } catch (error) {
    throw new Error(`${messageOf(error).replaceAll(MANAGE_CONTEXT, "/ledger")} See /ledger help.`, { cause: error });
  }
}

async function manage(ui: Parameters<typeof act>[0], ctx: ExtensionContext, request: ManageRequest): Promise<Outcome> {
  const usesNumbers = "range" in request && request.action !== "restore" && /\d/.test(request.range ?? "");
  if (usesNumbers && isRenumbered(ui.journal, ctx)) return { ok: false, text: RENUMBERED };
  if (request.action === "list") markListed(ui.journal, ctx);
  if (request.action !== "summarize") return act(ui, ctx, request);
  return withLoader(ctx, "Summarizing…", (signal) => act(ui, ctx, request, signal));
}

export async function ledgerCommand(ui: Ui, ctx: ExtensionContext, word: string, rest: string): Promise<Outcome> {
  const action = word.toLowerCase();
  if (action === "forget") return forgetCommand(ui, ctx, rest);
  const ledger = ui.journal.read(ctx);
  const subject = (): string => {
    if (rest) return unquoted(rest);
    throw new Error(`/ledger ${action} needs a word, a phrase or a file name.`);
  };
  const [, key = "", value = ""] = /^(\S*)\s*(.*)$/s.exec(rest) ?? [];
  const read = new Map<string, () => string | Promise<string>>([
    ["", () => contextText(ui, ctx)],
    ["search", () => listingText(ui.inquiries().search(ledger, subject()))],
    ["explain", () => ui.inquiries().explain(ledger, subject()).join("\n")],
    ["earlier", () => listingText(ui.inquiries().earlier(ledger), skipOf(rest), "/ledger earlier")],
    ["show", () => messagesText(ui, ledger, rest)],
    ["savings", () => savingsText(ui, ctx, rest)],
    ["page", async () => (await ui.inquiries().page(ctx, unquoted(rest))).join("\n")],
    ["settings", () => settingCommand(ui.preferences, ctx, key, value)],
    ["notes", () => notesText(ledger, rest)],
    ["brief", () => readingText(briefReading(ledger))],
    ["help", () => HELP],
  ]).get(action);
  return read ? { ok: true, text: await read() } : manage(ui, ctx, requestOf(action, rest));
}
