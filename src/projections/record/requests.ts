// Who asked for the work, and which instructions go with it.

import type { AgentMessage } from "../../events/pi-types.ts";
import type { Rules } from "../../reducers/rules.ts";
import type { Branch } from "../session/branch.ts";
import { callsOf, isFailedReply, isGenerated, textOf } from "../session/messages.ts";
import { isKeptFile } from "./acts.ts";
import { type FileName, holdsInstructions, isDocument, namePattern } from "./file-names.ts";
import { isChange } from "./file-uses.ts";
import type { Page } from "./pages.ts";
import { nameOf } from "./paths.ts";
import { bothEnds } from "./quotes.ts";

/** A message this short, such as "yes, go on", continues a task and starts none. */
const FOLLOW_UP_CHARS = 40;
/** So does one of up to this length that says so, such as "Looks good; please continue with section 3". */
const STEERING_CHARS = 300;
const STEERS =
  /\b(?:continue|proceed|resume|(?:go|carry|move) on|go ahead|keep going|also|remember|instead|the (?:rest|next)|(?:the|that|your) (?:\w+ )?plan)\b|继续|接着|下一|另外|记得|続け|계속|contin[uú]|weiter|продолж/i;
/** A document stays through this many further requests that neither name it nor lead back to it. */
const REQUESTS_PER_DOCUMENT = 4;
const NAMING_CHARS = 4000;
const MAX_REFERENCES = 20;
const RECENT_REQUESTS = 50;
/** A call with longer arguments mentions a reference, and does not fetch it. */
const MAX_FETCH_CHARS = 300;
/** An address, a ticket or an issue. */
const REFERENCE = /https?:\/\/[\w./?=&%#~+-]*\w|\b[A-Z]{2,}-\d+\b|(?<=#|\bissue )\d+\b/g;

export interface Request {
  position: number;
  from: "user" | "extension";
  /** The agent has since ended a run with a reply. */
  answered: boolean;
}

interface Recent {
  text: string;
  position: number;
  /** How many new tasks may have begun since. */
  tasksSince: number;
}

interface Scan {
  requests: Request[];
  end: number;
  /** No run is under way, so a message from an extension would start one. */
  idle: boolean;
  /** Such messages, which are requests if a reply comes before a prompt does. */
  waiting: Request[];
  unanswered: Request[];
  /** The run under way is one that we asked for, so it answers nobody. */
  savesCheckpoint?: boolean;
}

const scans = new WeakMap<Branch, Scan>();

function begin(scan: Scan, requests: readonly Request[]): void {
  scan.requests.push(...requests);
  scan.unanswered.push(...requests);
  scan.waiting = [];
  scan.idle = false;
}

function scanReply(scan: Scan, reply: AgentMessage): void {
  begin(scan, scan.waiting);
  scan.idle = isFailedReply(reply) || callsOf(reply).length === 0;
  if (!scan.idle) return;
  if (!isFailedReply(reply) && !scan.savesCheckpoint)
    for (const request of scan.unanswered.splice(0)) request.answered = true;
  scan.savesCheckpoint = false;
}

function scanEntry(scan: Scan, branch: Branch, position: number): void {
  const message = branch.messageAt(position);
  if (branch.eventsAt(position).some(({ event }) => event.type === "checkpoint_requested")) {
    begin(scan, []);
    scan.savesCheckpoint = true;
  } else if (message?.role === "assistant") scanReply(scan, message);
  else if (message?.role === "user") begin(scan, [{ position, from: "user", answered: false }]);
  else if (message?.role === "custom" && scan.idle && !isGenerated(message))
    scan.waiting.push({ position, from: "extension", answered: false });
}

/** The user's messages, and those of extensions that started a run, oldest first. Each entry is read only once. */
export function requestsOf(branch: Branch): readonly Request[] {
  const scan = scans.get(branch) ?? { requests: [], end: 0, idle: true, waiting: [], unanswered: [] };
  scans.set(branch, scan);
  for (; scan.end < branch.entries.length; scan.end++) scanEntry(scan, branch, scan.end);
  return scan.requests;
}

export function isFollowUp(text: string): boolean {
  // One character of Chinese, Japanese or Korean says about as much as three letters.
  return text.length <= FOLLOW_UP_CHARS && text.replace(/[\u2e80-\ud7af]/g, "...").length <= FOLLOW_UP_CHARS;
}

/** Whether a user's message carries on the task before it. A wrong yes costs some tokens, and a wrong no the task. */
export function continuesTask(text: string): boolean {
  return isFollowUp(text) || (text.length <= STEERING_CHARS && STEERS.test(text));
}

/** The latest requests, newest first. */
function recentRequests(branch: Branch, { marks }: Rules): Recent[] {
  const recent: Recent[] = [];
  let tasksSince = 0;
  for (const { position, from } of requestsOf(branch).slice(-RECENT_REQUESTS).reverse()) {
    const message = branch.messageAt(position);
    if (!message || marks.has(branch.idAt(position))) continue;
    // Files that a long paste merely mentions are not what the user points to.
    const text = bothEnds(textOf(message), NAMING_CHARS, " ");
    recent.push({ text, position, tasksSince });
    if (from === "user" && !continuesTask(text)) tasksSince++;
  }
  return recent;
}

function upperCaseText(requests: readonly Recent[]): string {
  return requests.map(({ text }) => text.toUpperCase()).join("\n");
}

/** What the latest requests point to. Every turn asks, and the answer holds until the next request or rule. */
class Pointers {
  static readonly #known = new WeakMap<Branch, { rules: Rules; stamp: string; pointers: Pointers }>();
  readonly requests: Recent[];
  readonly references: string[];
  /** The requests of the task in hand, and all that they say in upper case. */
  readonly #current: Recent[];
  readonly #said: string;
  readonly #saidNames = new Map<string, boolean>();
  readonly #naming = new Map<string, Recent | undefined>();

  static of(branch: Branch, rules: Rules): Pointers {
    const stamp = `${requestsOf(branch).at(-1)?.position} ${branch.rewrittenAt}`;
    const known = Pointers.#known.get(branch);
    const pointers = known?.rules === rules && known.stamp === stamp ? known.pointers : new Pointers(branch, rules);
    Pointers.#known.set(branch, { rules, stamp, pointers });
    return pointers;
  }

  constructor(branch: Branch, rules: Rules) {
    this.requests = recentRequests(branch, rules);
    this.#current = this.requests.filter(({ tasksSince }) => tasksSince === 0);
    this.#said = upperCaseText(this.#current);
    this.references = this.#current.flatMap(({ text }) => text.match(REFERENCE) ?? []).slice(0, MAX_REFERENCES);
  }

  /** A quick test, which is true of every file that holds instructions or that a request names. */
  mayInstruct({ isProse, upperCase }: FileName): boolean {
    if (isProse) return true;
    let isSaid = this.#saidNames.get(upperCase);
    if (isSaid === undefined) {
      isSaid = this.#said.includes(upperCase);
      this.#saidNames.set(upperCase, isSaid);
    }
    return isSaid;
  }

  /** The latest request that names the file. Only a document stays named after its task. */
  naming(path: string): Recent | undefined {
    if (!this.#naming.has(path)) {
      const name = namePattern(path);
      const among = isDocument(path) ? this.requests : this.#current;
      this.#naming.set(path, name && among.find(({ text }) => name.test(text)));
    }
    return this.#naming.get(path);
  }
}

/** All that the latest requests say, in upper case. */
export function saidLately(branch: Branch, rules: Rules): string {
  return upperCaseText(Pointers.of(branch, rules).requests);
}

function namedPages(pointers: Pointers, candidates: readonly Page[], pages: readonly Page[]): Page[] {
  const { requests, references } = pointers;
  const edited = new Set(pages.flatMap(({ form, paths }) => (form === "edit" ? paths : [])));
  const names = (path: string, page: Page): boolean => {
    const named = pointers.naming(path);
    if (!named) return false;
    // Any other file is what the work is done on, unless it is only ever read.
    if (!isDocument(path)) return !edited.has(path) && page.form === "whole";
    const usedAt = Math.max(named.position, page.asOf.items[0].position);
    return (requests.find(({ position }) => position <= usedAt)?.tasksSince ?? 0) <= REQUESTS_PER_DOCUMENT;
  };
  const isReferred = ({ act }: Page): boolean => {
    const asked = references.length > 0 && act.kind !== "file" ? JSON.stringify(act.call.arguments ?? {}) : "";
    return (
      asked.length < MAX_FETCH_CHARS && references.some((reference) => asked.split(/[\s"'\\]+/).includes(reference))
    );
  };
  return candidates.filter((page) => readPaths(page).some((path) => names(path, page)) || isReferred(page));
}

/** The files whose text the page was fetched for. */
function readPaths({ act, paths, form }: Page): readonly string[] {
  if (form === "output") return act.files.flatMap(({ how, path }) => (how === "printed" ? path : []));
  return form === "edit" ? [] : paths;
}

/**
 * The pages that the agent works by, which no age makes worthless: skills, a folder's instructions, what the request
 * names, and what the user's `keep` setting does.
 */
export function instructionsAmong(branch: Branch, rules: Rules, pages: readonly Page[]): Set<Page> {
  const pointers = Pointers.of(branch, rules);
  const mayCount = ({ name }: { name: FileName }): boolean => pointers.mayInstruct(name);
  const isCandidate = ({ act, files }: Page): boolean =>
    act.kind === "skill" ||
    rules.surroundings.keep.length > 0 ||
    (act.kind !== "file" && pointers.references.length > 0) ||
    files.some(mayCount);
  const candidates = pages.filter(isCandidate);
  if (candidates.length === 0) return new Set();
  const latestOfTool = new Map(pages.flatMap((page) => (page.act.keptAs ? [[page.act.call.name, page]] : [])));
  const changed = new Set(pages.flatMap(({ act }) => act.files.filter(isChange).map(({ path }) => path)));
  // A skill that the agent writes is its work, and no order to it.
  const instructs = (path: string): boolean =>
    holdsInstructions(path) && !(changed.has(path) && /skill/i.test(nameOf(path)));
  const stands = (page: Page): boolean =>
    page.act.kind === "skill" ||
    latestOfTool.get(page.act.call.name) === page ||
    readPaths(page).some((path) => instructs(path) || isKeptFile(path, rules.surroundings));
  return new Set([...candidates.filter(stands), ...namedPages(pointers, candidates, pages)]);
}
