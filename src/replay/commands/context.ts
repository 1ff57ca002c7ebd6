import { convertToLlm } from "@earendil-works/pi-coding-agent";
import type { AgentMessage, AssistantMessage } from "../../events/pi-types.ts";
import { fitRequest } from "../../projections/request/fit.ts";
import { count, formatNumber, sum } from "../../projections/text.ts";
import type { Run } from "../command.ts";
import { isFiller } from "../requests.ts";
import { branchOf, chooseSession, ledgerAt } from "../session.ts";
import { readableText, sourcesOf } from "../sources.ts";
import { isReply, requestEnd } from "../stepper.ts";

export const run: Run = async ([file], { at }) => {
  const session = await chooseSession(file);
  const entries = branchOf(session, at);
  const id = entries.at(-1)?.id;
  const isRequest = at !== undefined && isReply(entries.at(-1));
  const ledger = ledgerAt(session, isRequest ? entries.slice(0, requestEnd(entries, entries.length - 1)) : entries);
  const { view } = ledger;
  const {
    api = "",
    provider = "",
    model = "",
  } = (entries.findLast(isReply)?.message ?? {}) as Partial<AssistantMessage>;
  const asUserTurn = (message: AgentMessage): AgentMessage => convertToLlm([message])[0] ?? message;
  const managed = fitRequest(ledger, { api, provider, id: model, mergesSystem: true, asUserTurn });
  // Between requests the next prompt ends the list, so no closing line is needed.
  if (!isRequest && isFiller(managed.at(-1))) managed.pop();
  const sent = managed.filter((message) => convertToLlm([message]).length > 0);
  const sources = sent.map(sourcesOf(view));
  const tokens = sum(sources, (source) => source.tokens);
  const subject = isRequest ? `The request that reply ${id} answered` : `The context after ${id ?? "the header"}`;
  return {
    data: { file: session.path, at: id, isRequest, tokens, messages: convertToLlm(sent), sources },
    lines: () => [
      `${subject}: ${count(sent.length, "message")}, about ${formatNumber(tokens)} tokens.`,
      ...sources.flatMap(({ kind, id, tokens }, index) => [
        "",
        `── ${[kind, id, `~${formatNumber(tokens)} tokens`].filter(Boolean).join(" · ")}`,
        // Indented, so that session text cannot pass for one of the headings.
        readableText(sent[index] as AgentMessage).replace(/^(?=.)/gm, "   "),
      ]),
    ],
  };
};
