import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { AgentMessage } from "../events/pi-types.ts";
import { previewOf, rangeOf, tagsOf } from "../projections/recall/listing.ts";
import { CUT_WORDS } from "../projections/recall/originals.ts";
import { targetOf } from "../projections/record/fold-log.ts";
import { isGenerated } from "../projections/session/messages.ts";
import { savingsSoFar, savingWords } from "../projections/session/savings.ts";
import { callResults, isExchange, type Unit } from "../projections/session/transcript.ts";
import { MAX_RATIO, measure } from "../projections/session/usage.ts";
import type { View } from "../projections/session/view.ts";
import { printable } from "../projections/terminal-text.ts";
import { shortTokens, sum, tokensOfText } from "../projections/text.ts";
import { usageText } from "./status.ts";
import type { Ui } from "./ui.ts";

type MessageKind = "you" | "agent" | "tools" | "condensed" | "other";
export type Kind = MessageKind | "system" | "thinking" | "unknown";

/** The head of the Context tab. */
export interface Overview {
  usage: string;
  budget: number;
  /** The kinds that are present, scaled so that they add up to the usage. */
  kinds: { kind: Kind; tokens: number }[];
  saved: string;
}

/** A row is what a rule takes or leaves whole: one message, or a call with its results. */
export interface Row {
  numbers: string;
  kind: Kind;
  label: string;
  size: string;
  state: string;
  preview: string;
}

const ROLES: Partial<Record<AgentMessage["role"], { kind: MessageKind; label: string }>> = {
  user: { kind: "you", label: "you" },
  bashExecution: { kind: "you", label: "shell" },
  assistant: { kind: "agent", label: "agent" },
  toolResult: { kind: "tools", label: "tool" },
  branchSummary: { kind: "condensed", label: "summary" },
};

function classify({ transcript }: View, unit: Unit): { kind: MessageKind; label: string } {
  const { message, number } = unit.items[0];
  if (isExchange(unit)) return { kind: "tools", label: "tool" };
  if (number === 1 && transcript.cut) return { kind: "condensed", label: transcript.cut.kind };
  return ROLES[message.role] ?? { kind: "other", label: isGenerated(message) ? "notice" : "other" };
}

/** OMP and old versions of Pi keep the system prompt and the tools out of the session. */
function unsavedSystemTokens(pi: Ui["pi"], ctx: ExtensionContext): number {
  const active = pi.getActiveTools();
  const tools = pi.getAllTools().filter(({ name }) => active.includes(name));
  const declared = tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
  return tokensOfText(`${ctx.getSystemPrompt?.() ?? ""}${JSON.stringify(declared)}`);
}

/** Providers bill reasoning that they do not show, and keep it in the context. A reply's output count gives it away. */
function unseenThinking({ items: [{ message, tokens }] }: Unit): number {
  return message.role === "assistant" ? Math.max(0, (message.usage?.output || 0) - tokens * MAX_RATIO) : 0;
}

/** The provider's count is shared out by size. Past what a tokenizer could explain, the rest is said to be unknown. */
function kindsOf(view: View, system: number, tokens: number): Overview["kinds"] {
  const sent = view.transcript.units.filter((unit) => !view.fates.has(unit));
  const condensed = sum(view.standIns, (each) => each.tokens);
  const estimates = { system, you: 0, agent: 0, tools: 0, condensed, other: 0 };
  for (const unit of sent) estimates[classify(view, unit).kind] += unit.tokens;
  const estimated = sum(Object.values(estimates), Number);
  const thinking = Math.min(sum(sent, unseenThinking), Math.max(0, tokens - estimated));
  const scale = Math.min(MAX_RATIO, (tokens - thinking) / estimated);
  const shares = [
    ...Object.entries(estimates).map(([kind, estimate]) => ({ kind: kind as Kind, tokens: estimate * scale })),
    { kind: "thinking" as const, tokens: thinking },
    { kind: "unknown" as const, tokens: tokens - thinking - estimated * scale },
  ];
  return shares.filter((share) => share.tokens >= 1);
}

/** The first call walks the whole branch for the saving, so it is for when the user asks. */
export function overviewOf(
  { pi, journal, factsOf }: Pick<Ui, "pi" | "journal" | "factsOf">,
  ctx: ExtensionContext,
): Overview {
  const ledger = journal.read(ctx);
  const { limits } = factsOf(ctx);
  const { tokens } = measure(ledger);
  return {
    usage: usageText(ledger, tokens, limits.budget),
    budget: limits.budget,
    kinds: kindsOf(ledger.view, ledger.view.transcript.systemTokens || unsavedSystemTokens(pi, ctx), tokens),
    saved: savingWords(savingsSoFar(ledger.branch)),
  };
}

function unitPreview({ transcript }: View, unit: Unit): string {
  const { message, number } = unit.items[0];
  if (number === 1 && transcript.cut) return CUT_WORDS[transcript.cut.kind].title;
  if (!isExchange(unit)) return previewOf(message);
  return callResults(unit)
    .map(({ call, result }) => `${result?.message.isError ? "✗ " : ""}${call.name} ${targetOf(call)}`.trimEnd())
    .join(", ");
}

/** Unlike the model's listing, this previews hidden messages too: showing them to the user costs no context. */
export function rowFor(view: View, unit: Unit): Row {
  const plain = (text: string): string => printable(text).replaceAll("\n", " ");
  return {
    numbers: rangeOf([unit]),
    ...classify(view, unit),
    size: shortTokens(unit.tokens),
    state: plain(tagsOf(view, unit).join(", ").toLowerCase()),
    preview: plain(unitPreview(view, unit)),
  };
}

/** The width of the numbers column, which the last exchange may need in full. */
export function numbersWidth({ transcript }: View): number {
  return String(transcript.items.length).length * 2 + 1;
}
