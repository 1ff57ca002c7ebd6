// What `/ledger` borrows from the command line. `ui/ui.ts` declares the shape.
import { existsSync, mkdtempSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { historyMessage } from "../projections/recall/history.ts";
import { leftBehind, stepsIn } from "../projections/recall/originals.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import { savingsSoFar, savingWords } from "../projections/session/savings.ts";
import { count } from "../projections/text.ts";
import type { Inquiries, Listing } from "../ui/ui.ts";
import { savingsLines, savingsReport, sinceOf } from "./cost/savings-report.ts";
import { allSessionFiles } from "./find.ts";
import { writePage } from "./page/write.ts";
import { openSession } from "./session.ts";
import { Explainer } from "./story/explanation.ts";
import { findPhrase, type Mention, subjectOf } from "./story/mentions.ts";
import { fateOf, findingsLines, findingsOf, headline, storyLines, storyOf, whereabouts } from "./story/story.ts";
import { localTime } from "./terminal.ts";

const MAX_FILES_NAMED = 3;

const explainers = new WeakMap<Ledger, { entries: number; explainer: Explainer }>();

/** The agent may go on working while the panel is open. */
function explainerOf(ledger: Ledger): Explainer {
  const entries = ledger.branch.entries.length;
  const known = explainers.get(ledger);
  const explainer = known?.entries === entries ? known.explainer : new Explainer(ledger);
  explainers.set(ledger, { entries, explainer });
  return explainer;
}

function listingOf(ledger: Ledger, title: string, mentions: readonly Mention[]): Listing {
  return {
    title,
    length: mentions.length,
    rowAt(index) {
      const mention = mentions[index] as Mention;
      const story = storyOf(explainerOf(ledger), mention);
      const { id, from = "", preview = "", inContext } = story;
      const time = localTime(story.timeMs).slice(5, 16);
      return { position: mention.position, id, time, from, now: whereabouts(story), inContext, preview };
    },
  };
}

function pagePath(ctx: ExtensionContext, typed: string): string {
  const path = typed.replace(/^~(?=$|[/\\])/, homedir());
  // A folder of its own, so that no other user of the machine can have put a link in its place.
  return path ? resolve(ctx.cwd, path) : join(mkdtempSync(join(tmpdir(), "pi-ledger-")), "session.html");
}

export const inquiries: Inquiries = {
  explain(ledger, asked) {
    const subject = subjectOf(ledger, asked);
    const [first] = subject.mentions;
    if (first && subject.kind === "message") return storyLines(storyOf(explainerOf(ledger), first));
    return findingsLines(findingsOf(explainerOf(ledger), asked, subject));
  },

  search(ledger, phrase) {
    const named = ledger.branch.positionOf(phrase) ?? -1;
    const mentions = historyMessage(ledger, named) ? [{ position: named }] : findPhrase(ledger, phrase);
    const findings = findingsOf(explainerOf(ledger), phrase, { kind: "phrase", mentions }, 0);
    return listingOf(ledger, headline(findings), mentions);
  },

  earlier(ledger) {
    const mentions = leftBehind(ledger).map((position) => ({ position }));
    const title =
      mentions.length > 0
        ? `${count(mentions.length, "earlier step")} of this session, which the model no longer sees as they were.`
        : "Nothing came before: the whole conversation is in the Context tab.";
    return listingOf(ledger, title, mentions);
  },

  between(ledger, range) {
    const mentions = stepsIn(ledger, range).map((position) => ({ position }));
    return listingOf(ledger, `The ${count(mentions.length, "step")} behind that line.`, mentions);
  },

  fate(ledger, position) {
    const story = storyOf(explainerOf(ledger), { position });
    // Whoever reads this has the original before them already.
    const waysBack = story.waysBack.filter((way) => !way.includes("/ledger show"));
    const lines = fateOf({ ...story, waysBack }).flatMap(([label, texts]) => texts.map((text) => `${label}: ${text}`));
    return { now: whereabouts(story), lines };
  },

  async savings(ctx, ledger, since, watcher) {
    const sinceMs = since ? sinceOf(since.replace(/^(--)?since[\s=]+/, "")) : undefined;
    const own = savingsSoFar(ledger.branch);
    const report = await savingsReport(allSessionFiles(ctx.cwd, ctx.sessionManager.getSessionDir()), sinceMs, watcher);
    const problems = report.skipped.slice(0, MAX_FILES_NAMED).map(({ problem }) => problem);
    return [`This branch has ${savingWords(own)}.`, "", ...savingsLines(report), ...problems];
  },

  async page(ctx, typed) {
    const file = ctx.sessionManager.getSessionFile();
    if (!file || !existsSync(file)) throw new Error("This session has no file, so there is no page to write.");
    const session = await openSession(file);
    const leafId = ctx.sessionManager.getLeafId();
    const entries = leafId ? session.branch(leafId) : [];
    const { page } = await writePage(session, entries, pagePath(ctx, typed), "a session's page");
    return [`Open ${pathToFileURL(page)}`, "It holds the session's text: share it with care."];
  },
};
