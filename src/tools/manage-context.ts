import type { Api, Model, Usage } from "@earendil-works/pi-ai";
import type { AgentToolResult, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isRefusal, type Refusal, refuse } from "../decisions/facts.ts";
import { decideRule } from "../decisions/manage.ts";
import { acceptSummary, planSummary } from "../decisions/summarize.ts";
import { MANAGE_CONTEXT } from "../events/names.ts";
import type { Actor } from "../events/schema.ts";
import { Type } from "../events/typebox.ts";
import { canSummarize, type FactsOf } from "../host/facts.ts";
import type { Journal } from "../host/journal.ts";
import { nameOf, requestSummary } from "../host/summarizer.ts";
import { IS_FULL_HOST } from "../pi.ts";
import { messageOf } from "../projections/text.ts";
import { type ActionSchemas, CHANGES, type ChangeAction } from "./actions.ts";
import type { Call } from "./answers.ts";
import { argumentObject, parseRequest, type RequestOf, type ToolGrammar } from "./arguments.ts";
import { changeReport, listReport, type Report, statsReport } from "./manage-reports.ts";

const ranged = Type.Object({ range: Type.Optional(Type.String()) });

const ACTIONS = {
  list: Type.Object({ limit: Type.Integer({ minimum: 1, default: 25, ceiling: 2000 }) }),
  stats: Type.Object({}),
  ...(Object.fromEntries(CHANGES.map((action) => [action, ranged])) as Record<ChangeAction, typeof ranged>),
  summarize: Type.Object({ ...ranged.properties, model: Type.Optional(Type.String()) }),
  reset: Type.Object({}),
} satisfies ActionSchemas<"manage">;

const GRAMMAR: ToolGrammar<typeof ACTIONS> = {
  tool: MANAGE_CONTEXT,
  actions: ACTIONS,
  actionAliases: {},
  fieldAliases: { id: "range" },
  hints: ["limit", "model"],
};

export type ManageRequest = RequestOf<typeof ACTIONS>;

export interface ManageOutcome extends Report {
  ok: boolean;
  /** What a summary cost, whether or not it was used. */
  billed?: { model: Model<Api>; usage: Usage };
}

/** Throws an error that names the bad field. */
export function parseManageRequest(raw: unknown): ManageRequest {
  const { range, ...rest } = argumentObject(MANAGE_CONTEXT, raw);
  // Models also send a number, a list, or a list as JSON.
  const spelled =
    range === undefined || range === null
      ? undefined
      : String(range).replace(/^\[(.*)\]$/, (_all, list) => list.replaceAll('"', ""));
  // `list` and `stats` ignore a range. `reset` refuses any but "all", since the caller may mean only those messages.
  const unused = rest.action === "list" || rest.action === "stats" || (rest.action === "reset" && range === "all");
  const request = parseRequest(GRAMMAR, {
    ...rest,
    limit: rest.limit || undefined,
    range: unused ? undefined : spelled,
  });
  if (!request) throw new Error(`${MANAGE_CONTEXT} needs an action. Use one of: ${Object.keys(ACTIONS).join(", ")}.`);
  return request;
}

interface Needs {
  journal: Journal;
  factsOf: FactsOf;
}

interface Invocation extends Needs {
  ctx: ExtensionContext;
  by: Actor;
  signal?: AbortSignal;
}

type Result = Pick<ManageOutcome, "billed"> & { report: Report | Refusal };

async function summarize(
  { journal, ctx, by, signal }: Invocation,
  request: { range?: string; model?: string },
): Promise<Result> {
  if (!canSummarize(ctx)) {
    return {
      report: refuse(
        "unsupported",
        "summarize is not available: this host gives extensions no model calls. Use hide instead.",
      ),
    };
  }
  const plan = planSummary(journal.read(ctx), by, request.range);
  if (isRefusal(plan)) return { report: plan };
  const { outcome, model, usage } = await requestSummary(ctx, plan, request.model, signal);
  const billed = model && usage && { model, usage };
  if (isRefusal(outcome)) return { report: outcome, billed };
  const event = acceptSummary(journal.read(ctx), plan, { by, text: outcome.text, model: model ? nameOf(model) : "" });
  if (isRefusal(event)) return { report: event, billed };
  const change = { event, selection: plan.selection, changed: plan.sources };
  return { report: changeReport(journal.append(ctx, event), "summarize", change), billed };
}

async function perform(invocation: Invocation, request: ManageRequest): Promise<Result> {
  if (request.action === "summarize") return summarize(invocation, request);
  const { journal, factsOf, ctx, by } = invocation;
  const ledger = journal.read(ctx);
  const facts = factsOf(ctx);
  if (request.action === "stats") return { report: statsReport(ledger, facts) };
  if (request.action === "list") {
    const situation = { canFold: facts.historyAvailable, canSummarize: canSummarize(ctx) };
    return { report: listReport(ledger, facts, situation, request.limit) };
  }
  const change = decideRule(ledger, { ...request, by }, facts);
  if (isRefusal(change)) return { report: change };
  return {
    report: changeReport(change.event ? journal.append(ctx, change.event) : ledger, request.action, change),
  };
}

/** Runs one action for the agent or for the user. Never throws, and changes nothing unless `ok`. */
export async function manageContext(invocation: Invocation, request: ManageRequest): Promise<ManageOutcome> {
  const { action } = request;
  const { report, billed } = await perform(invocation, request).catch(
    (error): Result => ({
      report: refuse("not-saved", `The change could not be saved (${messageOf(error)}). Try again.`),
    }),
  );
  if (isRefusal(report))
    return { ok: false, text: report.message, details: { action, ok: false, code: report.refused }, billed };
  return { ok: true, text: report.text, details: { action, ok: true, ...report.details }, billed };
}

export async function callManageContext(
  needs: Needs,
  raw: unknown,
  { ctx, signal }: Call,
): Promise<AgentToolResult<unknown>> {
  const request = parseManageRequest(raw);
  const { ok, text, details, billed } = await manageContext({ ...needs, ctx, by: "agent", signal }, request);
  // Other hosts mark a result as an error only when the tool throws.
  if (!ok && !IS_FULL_HOST) throw new Error(text);
  return {
    content: [{ type: "text", text }],
    details,
    ...(!ok && { isError: true }),
    ...(billed && { usage: billed.usage }),
  };
}
