/** Captures, so that `split` keeps the words. An entry id is one such word. */
export const WORDS = /([\w-]+)/;

export const wholeText = (message) => message.parts.map(([, text]) => text).join("\n");

export const covers = (spans, step) => spans.some(([from, to]) => from <= step && step < to);

/** The answers that the panes need, from the data of ../data.ts. It touches no element. */
export class Replay {
  #citations = new Map();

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
    this.originals = this.messages.filter(({ from, id }) => id && from !== "system");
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

  /** The originals that a record names by their entry ids, each with the first line that names it. */
  citationsOf(record) {
    if (!this.#citations.has(record)) {
      const cited = new Map();
      for (const line of wholeText(record).split("\n")) {
        for (const original of line.split(WORDS).map((word) => this.byEntry.get(word))) {
          if (original && original !== record && !cited.has(original)) cited.set(original, line);
        }
      }
      this.#citations.set(record, cited);
    }
    return this.#citations.get(record);
  }

  recordsAt(step) {
    return this.records.filter(({ spans }) => covers(spans, step));
  }

  /** Which of these records stands for a message that has left: one that quotes it, names it, or summarizes it. */
  standInOf(message, records) {
    const text = message.from === "tool" ? "" : wholeText(message).trim();
    const quoting = text && records.find((record) => wholeText(record).includes(`\n${text}\n`));
    if (quoting) return { record: quoting, quoted: true };
    for (const each of [message, ...this.exchangeOf(message)]) {
      const record = records.find((candidate) => this.citationsOf(candidate).has(each));
      if (record) return { record, line: this.citationsOf(record).get(each) };
    }
    const isSummary = ({ kind }) => kind === "summary" || kind === "Pi's summary";
    const cameAsItLeft = ({ spans }) => spans.some(([from]) => message.spans.some(([, to]) => to === from));
    const record = records.find((candidate) => isSummary(candidate) && cameAsItLeft(candidate));
    return record && { record };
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
