import type { SessionEntry } from "../../events/pi-types.ts";
import type { Recorded, RuleEvent } from "../../events/schema.ts";
import { initialState, reduce, replay, type State } from "../../reducers/state.ts";
import type { Window } from "../../reducers/windows.ts";
import { Branch, type Translator } from "./branch.ts";
import { buildTranscript, extendTranscript, type Transcript } from "./transcript.ts";
import { buildView, type View } from "./view.ts";

/** What the user has had forgotten, on any branch of the session's file. */
export interface Forgetting {
  /** When they last did. */
  atMs: number;
  /** The value with a marker in place of that text. */
  scrub<Value>(value: Value): Value;
}

export const NOTHING_FORGOTTEN: Forgetting = { atMs: -1, scrub: (value) => value };

/** Apart from the figures and the reason that are added after a preview, which no reducer reads. */
function isSameRule(one: Recorded, other: Recorded): boolean {
  const rule = ({ event, position }: Recorded): string =>
    JSON.stringify({ position, ...event, v: undefined, size: undefined, reason: undefined, compactAt: undefined });
  return rule(one) === rule(other);
}

/** Everything that follows from one branch. Live Pi and replay both feed it entries and read the same answers. */
export class Ledger {
  readonly branch: Branch;
  readonly sessionId: string;
  readonly forgetting: Forgetting;
  state: State = initialState();
  #view: View | undefined;
  #transcriptEnd = 0;
  /** An event is mostly recorded just after its preview, and its logs need not be written twice. */
  #previewed: { recorded: Recorded; state: State; view: View } | undefined;

  constructor(sessionId: string, translators: readonly Translator[] = [], forgetting = NOTHING_FORGOTTEN) {
    this.branch = new Branch(translators);
    this.sessionId = sessionId;
    this.forgetting = forgetting;
  }

  /** Takes the next entries of the branch. */
  advance(entries: readonly SessionEntry[]): this {
    const known = this.branch.events.length;
    for (const entry of entries) this.branch.add(this.forgetting.scrub(entry));
    const batch = this.branch.events.slice(known);
    if (batch.length === 0) return this;
    const previewed = this.#previewed;
    this.#previewed = undefined;
    if (previewed && batch.length === 1 && isSameRule(batch[0] as Recorded, previewed.recorded)) {
      this.state = previewed.state;
      this.#view = previewed.view;
    } else this.state = known === 0 ? replay(batch) : reduce(this.state, batch);
    return this;
  }

  /** Every window, oldest first. */
  get windows(): readonly Window[] {
    return this.state.windows.length > 0 ? this.state.windows : [{ id: `session:${this.sessionId}`, position: 0 }];
  }

  get window(): Window {
    return this.windows.at(-1) as Window;
  }

  get view(): View {
    const transcript = this.#transcript();
    if (this.#view?.transcript !== transcript || this.#view.rules !== this.state.rules) {
      this.#view = buildView(transcript, this.state.rules);
    }
    return this.#view;
  }

  /** The view as it would be if this event were recorded. */
  preview(event: RuleEvent): View {
    const recorded = { event, entryId: "", position: this.branch.entries.length, timeMs: 0 };
    const state = reduce(this.state, [recorded]);
    this.#previewed = { recorded, state, view: buildView(this.view.transcript, state.rules) };
    return this.#previewed.view;
  }

  #transcript(): Transcript {
    const from = this.#transcriptEnd;
    this.#transcriptEnd = this.branch.entries.length;
    const transcript = this.#view?.transcript;
    return transcript && this.branch.rewrittenAt < from
      ? extendTranscript(transcript, this.branch, from)
      : buildTranscript(this.branch);
  }
}
