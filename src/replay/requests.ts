import type { AgentMessage } from "../events/pi-types.ts";
import { projectRequest } from "../projections/request/project.ts";
import { repair } from "../projections/request/repair.ts";
import { generatedMessage, isGenerated } from "../projections/session/messages.ts";
import type { View } from "../projections/session/view.ts";

/** Stands for the request so far, so that `repair` does not take a tail for a beginning. */
const EARLIER = generatedMessage("earlier", 0);

/** A line that `repair` adds so that a request starts and ends with a user turn. */
export function isFiller(message: AgentMessage | undefined): boolean {
  return message?.timestamp === 0 && isGenerated(message);
}

/** Follows the requests of a branch. While the view stands each extends the last, so only the new tail is projected. */
export class Requests {
  /** The latest request. `next` may extend it in place. */
  messages: AgentMessage[] = [];
  #last: { view: View; carried: unknown; held: number } | undefined;

  /** Moves to the request that this view gives, and says how many of its first messages are known to be unchanged. */
  next(view: View): number {
    const { held, carried } = view.transcript;
    const last = this.#last;
    this.#last = { view, carried, held: held.length };
    const extended = last?.view === view && last.carried === carried && !isFiller(this.messages.at(-1));
    if (!extended) {
      this.messages = projectRequest(view);
      return 0;
    }
    const unchanged = this.messages.length;
    const tail = repair([EARLIER, ...held.slice(last.held).map((item) => item.message)]);
    for (const message of tail.slice(1)) this.messages.push(message);
    return unchanged;
  }
}
