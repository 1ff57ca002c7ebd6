import type {
  CompactionEntryDraft,
  CustomMessageEntryDraft,
  ExtensionAPI,
  ExtensionContext,
} from "@earendil-works/pi-coding-agent";
import type { PlannedCut } from "../decisions/cuts.ts";
import { encode } from "../events/codec.ts";
import { LEDGER_TYPE } from "../events/names.ts";
import type { LedgerEvent } from "../events/schema.ts";
import type { Translator } from "../projections/session/branch.ts";
import { Ledger } from "../projections/session/ledger.ts";
import { oneLine } from "../projections/text.ts";
import { forgetEventOf, forgettingOf } from "../store/forgetting.ts";
import { walkBack } from "./blank.ts";

const MAX_PROBLEMS_SHOWN = 5;

type Session = Pick<ExtensionContext, "sessionManager">;

/** The only code that puts events into the session, and the only code that reads them back. */
export class Journal {
  readonly #pi: ExtensionAPI;
  readonly #translators: readonly Translator[];
  #ledger: Ledger | undefined;

  constructor(pi: ExtensionAPI, translators: readonly Translator[]) {
    this.#pi = pi;
    this.#translators = translators;
  }

  /** The ledger of the selected branch. It walks back from the leaf for what is new, and starts over on another branch. */
  read({ sessionManager: session }: Session): Ledger {
    const ledger = this.#ledger;
    if (ledger?.sessionId === session.getSessionId()) {
      const { stop, passed } = walkBack(session, ({ id }) => ledger.branch.positionOf(id) !== undefined);
      if (stop?.id === ledger.branch.entries.at(-1)?.id && !passed.some(forgetEventOf))
        return ledger.advance(passed.reverse());
    }
    const forgetting = forgettingOf(session.getEntries());
    this.#ledger = new Ledger(session.getSessionId(), this.#translators, forgetting).advance(session.getBranch());
    return this.#ledger;
  }

  /** Lines for the user on the saved events that could not be read. */
  skipped(session: Session): string[] {
    const { problems } = this.read(session).branch;
    const lines = problems
      .slice(0, MAX_PROBLEMS_SHOWN)
      .map(({ entryId, problem }) => oneLine(`Skipped the event in entry ${entryId}: ${problem}.`, 200));
    const more = problems.length - lines.length;
    return more > 0 ? [...lines, `Skipped ${more} more. pi-ledger check lists them.`] : lines;
  }

  /** Appends, and only then applies: if the write throws, nothing has changed. */
  append(session: Session, event: LedgerEvent): Ledger {
    this.#pi.appendEntry(LEDGER_TYPE, encode(event));
    return this.read(session);
  }

  /** Has the host append a message that carries an event, where no hook's answer can hand it over. */
  send(message: ReturnType<typeof messageFor>, delivery: Parameters<ExtensionAPI["sendMessage"]>[1]): void {
    this.#pi.sendMessage(message, delivery);
  }

  /** The readers of other packages' entries, for a ledger of some other branch or session. */
  translators(): readonly Translator[] {
    return this.#translators;
  }
}

/** For hooks that hand Pi a message to append. */
export function messageFor(event: LedgerEvent, text: string): Omit<CustomMessageEntryDraft, "type"> {
  return { customType: LEDGER_TYPE, content: text, display: event.type !== "roles_listed", details: encode(event) };
}

/** For hooks that hand Pi a compaction to append. */
export function compactionFor({ event, text, firstKeptId }: PlannedCut): Omit<CompactionEntryDraft, "type"> {
  return { summary: text, firstKeptEntryId: firstKeptId, details: { [LEDGER_TYPE]: encode(event) } };
}
