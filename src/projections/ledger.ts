import type { SessionEntry } from "../events/pi-types.ts";
import type { RuleEvent } from "../events/schema.ts";
import { type GateAction, type GateObservation, gateMachine } from "../machines/gate.ts";
import { type NoticeAction, type NoticeObservation, noticesMachine } from "../machines/notices.ts";
import { type ReminderKind, type ReminderObservation, remindersMachine } from "../machines/reminders.ts";
import { type Step, start } from "../machines/step.ts";
import { initialState, reduce, replay, type State } from "../reducers/state.ts";
import type { Window } from "../reducers/windows.ts";
import { Branch, type Translator } from "./branch.ts";
import { buildContext, type Context, extendContext } from "./context.ts";
import { observeGate, observeNotices, observeReminders } from "./observations.ts";
import { buildView, type View } from "./view.ts";

type Observer<Observation> = (branch: Branch, position: number) => Observation[];

/**
 * Keeps a machine level with the branch, when asked. `restartAt` gives a position from which the machine reaches the
 * same state as from the root, so that resuming does not replay a whole long session.
 */
function follow<Observation, Action>(
  branch: Branch,
  initial: () => Step<Observation, Action>,
  observe: Observer<Observation>,
  restartAt: () => number,
): () => Step<Observation, Action> {
  let step: Step<Observation, Action> | undefined;
  let position = 0;
  return () => {
    if (!step) {
      step = initial();
      position = Math.max(0, restartAt());
    }
    for (; position < branch.entries.length; position++) {
      for (const observation of observe(branch, position)) step = step.next(observation);
    }
    return step;
  };
}

/** Everything that follows from one branch. Live Pi and replay both feed it entries and read the same answers. */
export class Ledger {
  readonly branch: Branch;
  readonly sessionId: string;
  state: State = initialState();
  readonly gate: () => Step<GateObservation, GateAction>;
  readonly notices: () => Step<NoticeObservation, NoticeAction>;
  readonly reminders: () => Step<ReminderObservation, ReminderKind>;
  #view: View | undefined;
  #contextEnd = 0;

  constructor(sessionId: string, translators: readonly Translator[] = []) {
    const branch = new Branch(translators);
    this.branch = branch;
    this.sessionId = sessionId;
    const lastPrompt = (): number => branch.lastOfRole("user");
    this.gate = follow(
      branch,
      () => start(gateMachine),
      observeGate,
      () => Math.max(lastPrompt(), this.window.position),
    );
    this.notices = follow(
      branch,
      () => start(noticesMachine),
      observeNotices,
      () => branch.lastEvent("noticed")?.position ?? branch.entries.length,
    );
    this.reminders = follow(
      branch,
      () => start(remindersMachine),
      observeReminders,
      () => this.window.position,
    );
  }

  /** Takes the next entries of the branch. */
  advance(entries: readonly SessionEntry[]): this {
    const known = this.branch.events.length;
    for (const entry of entries) this.branch.add(entry);
    const batch = this.branch.events.slice(known);
    if (batch.length > 0) this.state = known === 0 ? replay(batch) : reduce(this.state, batch);
    return this;
  }

  /** Every window, oldest first. */
  get windows(): readonly Window[] {
    return this.state.windows.length > 0 ? this.state.windows : [{ id: `session:${this.sessionId}`, position: 0 }];
  }

  get window(): Window {
    return this.windows.at(-1) as Window;
  }

  /** The run ended normally with its notes saved. */
  get notesFresh(): boolean {
    return this.gate().snapshot.matches({ run: "fresh" });
  }

  get view(): View {
    const context = this.#context();
    if (this.#view?.context !== context || this.#view.rules !== this.state.rules) {
      this.#view = buildView(context, this.state.rules);
    }
    return this.#view;
  }

  /** The view as it would be if this event were recorded. */
  preview(event: RuleEvent): View {
    const { rules } = reduce(this.state, [{ event, entryId: "", position: this.branch.entries.length, timeMs: 0 }]);
    return buildView(this.view.context, rules);
  }

  #context(): Context {
    const from = this.#contextEnd;
    this.#contextEnd = this.branch.entries.length;
    const context = this.#view?.context;
    return context && this.branch.rewrittenAt < from
      ? extendContext(context, this.branch, from)
      : buildContext(this.branch);
  }
}
