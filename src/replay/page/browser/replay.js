/** A shorter text could be in a record by chance. */
const MIN_UNIQUE_CHARS = 40;
const RANGE = /^([\w-]+) to ([\w-]+)/;

export const wholeText = (message) => message.parts.map(([, text]) => text).join("\n");

/** The name and the arguments of one of a reply's calls, by its index. */
export function callParts({ parts }, wanted) {
  let call = -1;
  return parts.filter(([kind]) => {
    if (kind === "call") call++;
    return call === wanted && (kind === "call" || kind === "argument");
  });
}

export const covers = (spans, step) => spans.some(([from, to]) => from <= step && step < to);

/** Computes once for each object that is given as the last argument. */
export function cached(compute) {
  const answers = new WeakMap();
  return (...args) => {
    if (!answers.has(args.at(-1))) answers.set(args.at(-1), compute(...args));
    return answers.get(args.at(-1));
  };
}

/** The answers that the panes need, from the data of ../data.ts. It touches no element. */
export class Replay {
  constructor(data) {
    Object.assign(this, data);
    this.end = this.steps.length - 1;
    /** The step of each request. */
    this.requests = [];
    /** By step, and one past the last: how many requests came before it. */
    this.requestsBefore = [0];
    for (const [step, { replyId }] of this.steps.entries()) {
      if (replyId) this.requests.push(step);
      this.requestsBefore.push(this.requests.length);
    }
    /** What the chart and the arrow keys go through: every request, then the end. */
    this.points = [...this.requests, this.end];
    for (const [index, message] of this.messages.entries()) message.index = index;
    /** The conversation's own messages, and the summaries and briefs that have an entry. */
    this.originals = this.messages.filter(({ from, id, formOf }) => id && from !== "system" && formOf === undefined);
    this.laterForms = Map.groupBy(this.messages, (message) => this.messages[message.formOf]);
    this.records = this.messages.filter(({ from }) => from === "record");
    const hasEntry = ({ kind }) => kind !== "fold log" && kind !== "summary";
    this.byEntry = new Map(
      this.originals
        .filter(hasEntry)
        .toReversed()
        .map((message) => [message.id, message]),
    );
    this.results = Map.groupBy(this.originals, (message) => this.messages[message.caller]);
    this.eventsByStep = Map.groupBy(this.events, (event) => event.step);
  }

  /** The messages of a step, in the order in which the model gets them. */
  contextAt(step) {
    let context = [];
    for (const pieces of this.pieces.slice(0, step + 1)) {
      const [first, ...rest] = pieces;
      const extendsLast = first?.[0] === 0 && first[1] === context.length && !rest.some(Array.isArray);
      if (extendsLast) for (const message of rest) context.push(message);
      else context = pieces.flatMap((piece) => (Array.isArray(piece) ? context.slice(...piece) : piece));
    }
    return context.map((index) => this.messages[index]);
  }

  notesAt(step) {
    return this.notes
      .filter(({ lengths, until = Number.POSITIVE_INFINITY }) => lengths[0][0] <= step && step < until)
      .map(({ path, text, lengths }) => ({ path, text: text.slice(0, lengths.findLast(([at]) => at <= step)[1]) }));
  }

  /** The first step whose changes belong to this one: an event has only its own, and a request all since the last. */
  sinceOf(step) {
    if (!this.steps[step].replyId && step !== this.end) return step;
    return (this.requests[this.requestsBefore[step] - 1] ?? -1) + 1;
  }

  /** What left from one step to another and is not back. A log that gave way to a longer one has lost nothing. */
  leftBetween(since, step) {
    const logIds = new Set(
      this.records.flatMap(({ kind, id, spans }) => (kind === "fold log" && covers(spans, step) ? id.split(" ") : [])),
    );
    const isSuperseded = ({ kind, id }) => kind === "fold log" && id.split(" ").some((each) => logIds.has(each));
    return this.originals.filter(
      (message) =>
        message.spans.some(([, to]) => since <= to && to <= step) &&
        !covers(message.spans, step) &&
        !isSuperseded(message),
    );
  }

  /** All of the conversation that is out of the context at this step. */
  goneAt(step) {
    return this.leftBetween(0, step).filter(({ from }) => from !== "record");
  }

  /** A call with its results, or any other message by itself. */
  exchangeOf(message) {
    const caller = this.messages[message.caller] ?? message;
    return [caller, ...(this.results.get(caller) ?? [])];
  }

  /** Splits a line so that each entry id in it stands alone. A hyphen may be part of an id, or join a range's ends. */
  wordsOf(line) {
    return line.split(/([\w-]+)/).flatMap((word) => (this.byEntry.has(word) ? word : word.split(/(-)/)));
  }

  /** The originals that a record names by their entry ids, each with the first line that names it, and its offset. */
  citationsOf = cached((record) => {
    const cited = new Map();
    let offset = 0;
    for (const line of wholeText(record).split("\n")) {
      for (const original of this.wordsOf(line).map((word) => this.byEntry.get(word))) {
        if (original && original !== record && !cited.has(original)) cited.set(original, { line, offset });
      }
      offset += line.length + 1;
    }
    return cited;
  });

  /** The tool results that a record only counts, in a line that starts with the two ends of their range. */
  countedBy = cached((record) => {
    const lines = new Set([...this.citationsOf(record).values()].map(({ line }) => line));
    const counted = [...lines].flatMap((line) => {
      const [first, last] = [1, 2].map((end) => this.byEntry.get(RANGE.exec(line)?.[end]));
      const between = first && last ? this.messages.slice(first.index + 1, last.index) : [];
      const isCounted = (each) => each.caller !== undefined && !this.citationsOf(record).has(each);
      return between.filter(isCounted).map((result) => [result, line]);
    });
    return new Map(counted);
  });

  recordsAt(step) {
    return this.records.filter(({ spans }) => covers(spans, step));
  }

  /** What stands for a message that is out at this step: a later form of it, or a record that quotes, names or sums it up. */
  standInOf(message, step, records = this.recordsAt(step)) {
    const form = this.laterForms.get(message)?.find(({ spans }) => covers(spans, step));
    if (form) return { record: form };
    const quoting = records.find((record) => this.#quotes(record, message));
    if (quoting) return { record: quoting, quoted: true };
    const counting = records.find((record) => this.countedBy(record).has(message));
    if (counting) return { record: counting, line: this.countedBy(counting).get(message) };
    for (const each of [message, ...this.exchangeOf(message)]) {
      const record = records.find((candidate) => this.citationsOf(candidate).has(each));
      if (record) return { record, line: this.citationsOf(record).get(each).line };
    }
    const leftAt = message.spans.findLast(([, to]) => to <= step)?.[1];
    const record = records.find((candidate) => this.#summarizes(candidate, leftAt));
    return record && { record };
  }

  /** A short text, such as "yes", counts only where it follows the message's own id. */
  #quotes(record, message) {
    const said = message.parts.filter(([kind]) => kind !== "thinking");
    const text = wholeText({ parts: said }).trim();
    if (!text || said.some(([kind]) => kind === "call")) return false;
    if (text.length >= MIN_UNIQUE_CHARS) return wholeText(record).includes(text);
    const { line, offset } = this.citationsOf(record).get(message) ?? {};
    if (line === undefined || message.from === "tool") return false;
    return wholeText(record).startsWith(`\n${text}`, offset + line.length) || line.endsWith(` ${text}`);
  }

  /** Pi's summary takes in the one before it and the fold logs, but nothing that was hidden or left in another window. */
  #summarizes({ kind, spans }, leftAt) {
    if (kind !== "Pi's summary") return kind === "summary" && spans.some(([from]) => from === leftAt);
    const [[cameAt]] = spans;
    const dropsIt = ({ type, step, drops }) =>
      step === leftAt ? drops : leftAt < step && step < cameAt && type === "rolled_over";
    return leftAt <= cameAt && !this.events.some(dropsIt);
  }

  /** The numbers of the requests that these spans cover, as ranges `[first, last]` from 1. */
  requestRanges(spans) {
    const ranges = [];
    for (const [from, to] of spans.toSorted((one, other) => one[0] - other[0])) {
      const [first, last] = [this.requestsBefore[from] + 1, this.requestsBefore[to]];
      const previous = ranges.at(-1);
      if (first > last) continue;
      if (previous && first <= previous[1] + 1) previous[1] = Math.max(previous[1], last);
      else ranges.push([first, last]);
    }
    return ranges;
  }
}
