import { savingsOf, savingWords } from "../../projections/session/savings.ts";
import { count, formatNumber } from "../../projections/text.ts";
import type { Options, Report, Run } from "../command.ts";
import { writePage } from "../page/write.ts";
import { branchOf, chooseSession, leavesOf, ledgerFor, type Session } from "../session.ts";
import { localTime, table } from "../terminal.ts";
import type { MachineStates } from "../timeline.ts";
import { type Trace, type TracedEvent, type TracedRequest, trace } from "../trace.ts";

const MAX_NAMED_LEAVES = 8;
const STATES_A_LINE = 4;

function changedStateLines(now: MachineStates, before: MachineStates | undefined): string[] {
  const changed = Object.entries(now).flatMap(([name, state]) => (before?.[name] === state ? [] : `${name}=${state}`));
  const lines: string[] = [];
  while (changed.length > 0) lines.push(`↳ ${changed.splice(0, STATES_A_LINE).join(" ")}`);
  return lines;
}

function rowOf(step: TracedEvent | TracedRequest): string[] {
  const time = localTime(step.timeMs).slice(11);
  if (!("type" in step)) {
    return [
      time,
      step.id,
      "",
      "request",
      "",
      formatNumber(step.managed),
      `of ${formatNumber(step.unmanaged)} that Pi holds`,
    ];
  }
  const { before, after } = step.tokens;
  return [time, step.id, step.by, step.type, formatNumber(before), formatNumber(after), step.why];
}

function timelineLines({ events, requests }: Trace, options: Options): string[] {
  const steps = [...(options.requests ? requests : []), ...events].sort((a, b) => a.position - b.position);
  const header = ["TIME", "ENTRY", "BY", "EVENT", "BEFORE", "AFTER", "WHY"];
  const [heading = "", ...rows] = table([header, ...steps.map(rowOf)], [4, 5]);
  const lines = [heading];
  let day: string | undefined;
  let states: MachineStates | undefined;
  for (const [index, step] of steps.entries()) {
    const today = localTime(step.timeMs).slice(0, 10);
    if (today !== day) lines.push(today);
    day = today;
    lines.push(rows[index] as string);
    if (!("type" in step) || !step.machines) continue;
    for (const line of changedStateLines(step.machines, states)) lines.push(" ".repeat(heading.indexOf("BY")) + line);
    states = step.machines;
  }
  return lines;
}

function branchLines(leaf: string | undefined, leaves: readonly string[]): string[] {
  const others = leaves.filter((id) => id !== leaf);
  if (others.length === 0) return [];
  const more = others.length > MAX_NAMED_LEAVES ? ` and ${others.length - MAX_NAMED_LEAVES} older` : "";
  return [
    `This branch ends at ${leaf}. For --leaf, others end at ${others.slice(-MAX_NAMED_LEAVES).join(", ")}${more}.`,
  ];
}

function timelineReport(session: Session, options: Options): Report {
  const entries = branchOf(session, options.leaf);
  const ledger = ledgerFor(session);
  const traced = trace(ledger, entries, { machines: options.machines || options.json });
  const leaf = entries.at(-1)?.id;
  const leaves = leavesOf(session);
  const windows = ledger.windows.map(({ id }) => id);
  const counts = `${count(traced.requests.length, "request")} in ${count(windows.length, "window")}`;
  const { managed, unmanaged } = ledger.size;
  const savings = savingsOf(entries);
  return {
    data: { file: session.path, sessionId: session.header.id, leaf, leaves, windows, savings, ...traced },
    lines: () => [
      session.path,
      `${counts}. The context ends at ${formatNumber(managed)} tokens, of ${formatNumber(unmanaged)} that Pi holds.`,
      ...(savings.requests > 0 ? [`This branch has ${savingWords(savings)}.`] : []),
      ...branchLines(leaf, leaves),
      "",
      ...timelineLines(traced, options),
      "",
      "BEFORE and AFTER are the size of what the model is given, at four characters a token.",
      ...(options.machines ? ["↳ lists the machine states that changed."] : []),
    ],
  };
}

export const run: Run = async ([file], options) => {
  const { leaf, html } = options;
  const session = await chooseSession(file);
  if (html === undefined) return timelineReport(session, options);
  const written = await writePage(session, branchOf(session, leaf), html);
  const size = `${count(written.requests, "request")}, ${formatNumber(Math.ceil(written.bytes / 1024))} kB`;
  return {
    data: written,
    lines: () => [`Wrote ${written.page} (${size}). It holds the session's text: share it with care.`],
  };
};
