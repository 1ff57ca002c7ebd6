// Adds up what the package saved in many sessions: for `pi-ledger savings`, and for `/ledger savings` in Pi.
import { homedir } from "node:os";
import { sep } from "node:path";
import { chargesOf } from "../../projections/session/meter.ts";
import { addUp, dollars, type Savings, savingWords } from "../../projections/session/savings.ts";
import type { Charge } from "../../projections/session/stock-pi.ts";
import { count, formatNumber, oneLine, percent, shortTokens } from "../../projections/text.ts";
import { UsageError } from "../command.ts";
import { eachSession, type Session, type Skipped, type Watcher } from "../session.ts";
import { localTime, table } from "../terminal.ts";

const DAY_MS = 86_400_000;
const SPAN_MS: Record<string, number> = { h: DAY_MS / 24, d: DAY_MS, w: 7 * DAY_MS };

type Total = Savings & { sessions: number };

export interface SavingsReport {
  since?: string;
  total: Total;
  projects: ({ project: string } & Total)[];
  /** By the Monday that starts them, in local time. */
  weeks: ({ week: string } & Total)[];
  sessions: ({ file: string; project: string } & Savings)[];
  /** Sessions in which the package never ran. */
  withoutPackage: number;
  skipped: Skipped[];
  /** Files that count, less their damaged lines. */
  damaged: string[];
}

/** Takes a day, which starts at local midnight; a day and a time; or a span back from now, such as `30d`. */
export function sinceOf(text: string, nowMs = Date.now()): number {
  const [, amount, unit = ""] = /^(\d{1,5})\s*(h|d|w)(?:ours?|ays?|eeks?)?$/.exec(text.trim().toLowerCase()) ?? [];
  if (amount) return nowMs - Number(amount) * (SPAN_MS[unit] as number);
  const [, day = "", time = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d.*))?$/.exec(text.trim()) ?? [];
  const sinceMs = Date.parse(`${day}T${time}`);
  // `Date` takes the 30th of February for a day in March.
  if (!Number.isNaN(sinceMs) && new Date(day).toISOString().startsWith(day)) return sinceMs;
  throw new UsageError(`${JSON.stringify(text)} is not a day such as 2026-03-01, or a span such as 12h, 30d or 4w.`);
}

function weekOf(timeMs: number): string {
  const date = new Date(timeMs);
  date.setDate(date.getDate() - ((date.getDay() + 6) % 7));
  return localTime(date.getTime()).slice(0, 10);
}

type Placed = Charge & { file: string; project: string };

function totalOf(charges: readonly Placed[]): Total {
  return { sessions: new Set(charges.map(({ file }) => file)).size, ...addUp(charges) };
}

/** Counts every branch, since each was paid for. A call that a fork or a copy repeats counts once. */
export async function savingsReport(
  files: readonly string[],
  sinceMs: number | undefined,
  watcher: Watcher,
): Promise<SavingsReport> {
  const charges: Placed[] = [];
  const counted = new Set<string>();
  const damaged: string[] = [];
  let withoutPackage = 0;
  const extract = ({ path: file, header, entries, skipped }: Session) => ({
    file,
    header,
    own: chargesOf(entries),
    isDamaged: skipped.length > 0,
  });
  const skipped = await eachSession(files, watcher, extract, ({ file, header, own, isDamaged }) => {
    if (own.length === 0) withoutPackage++;
    else if (isDamaged) damaged.push(file);
    for (const charge of own) {
      const key = `${charge.id} ${charge.timeMs} ${charge.tokens}`;
      if (charge.timeMs < (sinceMs ?? 0) || counted.has(key)) continue;
      counted.add(key);
      charges.push({ ...charge, file, project: String(header.cwd || "(unknown)") });
    }
  });
  const by = (keyOf: (charge: Placed) => string): [string, Placed[]][] => [...Map.groupBy(charges, keyOf)];
  return {
    ...(sinceMs !== undefined && { since: new Date(sinceMs).toISOString() }),
    total: totalOf(charges),
    projects: by((charge) => charge.project)
      .map(([project, own]) => ({ project, ...totalOf(own) }))
      .sort((a, b) => b.savedUsd - a.savedUsd || b.savedTokens - a.savedTokens),
    weeks: by((charge) => weekOf(charge.timeMs))
      .map(([week, own]) => ({ week, ...totalOf(own) }))
      .sort((a, b) => a.week.localeCompare(b.week)),
    sessions: by((charge) => charge.file).map(([file, own]) => ({
      file,
      project: own[0]?.project ?? "",
      ...addUp(own),
    })),
    withoutPackage,
    skipped,
    damaged,
  };
}

function signedTokens(tokens: number): string {
  return `${tokens < 0 ? "-" : ""}${shortTokens(Math.abs(tokens))}`;
}

/** A row with no prices has its share in tokens. */
function rowsOf(heading: string, totals: readonly (readonly [string, Total])[]): string[][] {
  const rows = totals.map(([name, { sessions, usd, stockUsd, savedUsd, savedTokens, stockTokens }]) => [
    formatNumber(sessions),
    ...[stockUsd, usd, savedUsd].map((amount) => (stockUsd > 0 ? dollars(amount) : "-")),
    stockUsd > 0 ? percent(savedUsd, stockUsd) : percent(savedTokens, stockTokens),
    signedTokens(savedTokens),
    name,
  ]);
  return [["SESSIONS", "STOCK PI", "PAID", "SAVED", "SHARE", "TOKENS SAVED", heading], ...rows];
}

function shortPath(path: string): string {
  const home = homedir();
  return oneLine(`${path}${sep}`.startsWith(home + sep) ? `~${path.slice(home.length)}` : path, 200);
}

export function savingsLines(report: SavingsReport): string[] {
  const { since, total, projects, weeks, withoutPackage, skipped, damaged } = report;
  const period = since ? ` since ${localTime(Date.parse(since)).slice(0, 16).replace(" 00:00", "")}` : "";
  const leftOut = [
    ...(withoutPackage > 0 ? [`${count(withoutPackage, "session")} with no request made under the package`] : []),
    ...(skipped.length > 0 ? [`${count(skipped.length, "file")} that could not be read`] : []),
    ...(damaged.length > 0 ? [`the damaged lines of ${count(damaged.length, "session")}`] : []),
  ];
  const omissions = leftOut.length > 0 ? [`Left out: ${leftOut.join("; ")}.`] : [];
  if (total.requests === 0) {
    const advice = withoutPackage > 0 ? ["pi-ledger estimate works out what it would have saved in those."] : [];
    return [`No session has run with the package${period}.`, ...omissions, ...advice];
  }
  const byProject = rowsOf(
    "PROJECT",
    projects.map((each) => [shortPath(each.project), each]),
  );
  const byWeek = rowsOf(
    "WEEK OF",
    weeks.map((each) => [each.week, each]),
  );
  const unpriced = `${count(total.unpricedRequests, "request")} had no price, and only the tokens count there.`;
  return [
    `In ${count(total.sessions, "session")}${period}, the package has ${savingWords(total)}.`,
    `The largest request was ${shortTokens(total.peakTokens)} tokens; stock Pi's would have been ${shortTokens(total.stockPeakTokens)}.`,
    "",
    ...table([...byProject, [], ...byWeek], [0, 1, 2, 3, 4, 5]),
    "",
    "PAID is the recorded cost of input and summaries, cache rewrites included.",
    "STOCK PI is an estimate for the same conversation, at the same prices.",
    ...(total.unpricedRequests > 0 ? [unpriced] : []),
    ...omissions,
  ];
}
