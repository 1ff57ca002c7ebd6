import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isRefusal } from "../decisions/facts.ts";
import { parseNotePath } from "../decisions/note-write.ts";
import { select } from "../decisions/selection.ts";
import { MANAGE_CONTEXT } from "../events/names.ts";
import { BorderedLoader } from "../pi.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { clip, messageOf } from "../projections/text.ts";
import { type ManageRequest, parseManageRequest } from "../tools/manage-context.ts";
import { act, forUser, isRenumbered, markListed, type Outcome } from "./actions.ts";
import { numbersWidth, overviewOf, rowFor } from "./context-facts.ts";
import { rivalWarnings } from "./notes-facts.ts";
import { briefReading, NO_NOTES, noteFacts, noteReading, notesOf, readingText, unitReading } from "./readings.ts";
import { shortTokens } from "./terminal.ts";
import type { Ui } from "./ui.ts";

const HELP = `/ledger                   what the model is given
/ledger show RANGE        those messages in full
/ledger notes [PATH]      the agent's notes, or one of them
/ledger brief             what this window started from
/ledger hide RANGE        undo with unhide RANGE
/ledger fold RANGE        undo with restore ID
/ledger summarize RANGE [PROVIDER/MODEL]
/ledger pin RANGE         undo with unpin RANGE
/ledger remove RANGE      undo with reset
/ledger reset             clear every rule
/ledger list [COUNT]      the agent's own listing
/ledger stats             usage and savings
A RANGE is 3, 3-10, 3-10,14 or all.`;

const RENUMBERED =
  "Nothing changed: the messages have been renumbered since the last listing. Look again with /ledger.";

function contextText(ui: Ui, ctx: ExtensionContext): string {
  const { usage, kinds, saved } = overviewOf(ui, ctx);
  const { view } = ui.journal.read(ctx);
  markListed(ui, ctx);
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
    "/ledger help lists the actions.",
  ].join("\n");
}

function messagesText(ledger: Ledger, range: string): string {
  const selection = select(ledger, "user", range, Number.POSITIVE_INFINITY);
  if (isRefusal(selection)) throw new Error(forUser(selection.message));
  return selection.units.map((unit) => readingText(unitReading(ledger.view, unit))).join("\n\n") || "No messages yet.";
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

function requestOf(action: string, rest: string): ManageRequest {
  const [, range, model] = (action === "summarize" && /^(.*)\s(\S+\/\S+)$/s.exec(rest)) || [rest, rest];
  try {
    return parseManageRequest(action === "list" ? { action, limit: rest } : { action, range, model });
  } catch (error) {
    throw new Error(`${messageOf(error).replaceAll(MANAGE_CONTEXT, "/ledger")} See /ledger help.`, { cause: error });
  }
}

/** A summary takes a model call, which the user can watch and cancel. */
function actWithLoader(ui: Ui, ctx: ExtensionContext, request: ManageRequest): Promise<Outcome> {
  const abort = new AbortController();
  const outcome = act(ui, ctx, request, abort.signal);
  return ctx.ui.custom<Outcome>((tui, theme, _keys, done) => {
    const loader = new BorderedLoader(tui, theme, "Summarizing…");
    loader.onAbort = () => abort.abort();
    outcome.then(done, (error) => done({ ok: false, text: String(error) }));
    return loader;
  });
}

async function manage(ui: Ui, ctx: ExtensionContext, request: ManageRequest): Promise<Outcome> {
  const usesNumbers = "range" in request && request.action !== "restore" && /\d/.test(request.range ?? "");
  if (usesNumbers && isRenumbered(ui, ui.journal.read(ctx))) return { ok: false, text: RENUMBERED };
  if (request.action === "list") markListed(ui, ctx);
  return request.action === "summarize" && ctx.mode === "tui" ? actWithLoader(ui, ctx, request) : act(ui, ctx, request);
}

export async function ledgerCommand(ui: Ui, ctx: ExtensionContext, word: string, rest: string): Promise<Outcome> {
  const action = word.toLowerCase();
  const ledger = ui.journal.read(ctx);
  const read = new Map([
    ["", () => contextText(ui, ctx)],
    ["show", () => messagesText(ledger, rest)],
    ["notes", () => notesText(ledger, rest)],
    ["brief", () => readingText(briefReading(ledger))],
    ["help", () => HELP],
  ]).get(action);
  return read ? { ok: true, text: read() } : manage(ui, ctx, requestOf(action, rest));
}
