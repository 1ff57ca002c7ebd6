// A long run is mostly routine tool work, of which a record needs only the latest.
import type { Rules } from "../../reducers/rules.ts";
import type { Branch } from "../session/branch.ts";
import { callsOf, type Invocation, pathOf, textOf } from "../session/messages.ts";
import { isRoutine } from "./acts.ts";
import { nameOf, resolvePath } from "./paths.ts";

const FILE_NAME = /[\w-]+(?:\.[\w-]+)+|\b[A-Z_]{4,}\b/g;
/** Files that a long paste merely mentions are not what the user points to. */
const NAMING_CHARS = 2000;

class Sieve {
  readonly positions: number[] = [];
  readonly surroundings: Rules["surroundings"];
  /** The files that the user has named, in lower case. */
  readonly #named = new Set<string>();
  #end = 0;
  #skipping = false;

  constructor(surroundings: Rules["surroundings"]) {
    this.surroundings = surroundings;
  }

  advance(branch: Branch): void {
    for (; this.#end < branch.entries.length; this.#end++) {
      const message = branch.messageAt(this.#end);
      if (message?.role === "user") this.#takeNames(textOf(message));
      if (message?.role === "assistant") this.#skipping = this.#areRoutine(callsOf(message));
      const isWork = message?.role === "assistant" || message?.role === "toolResult";
      if (message && !(isWork && this.#skipping)) this.positions.push(this.#end);
    }
  }

  #takeNames(text: string): void {
    for (const name of text.slice(0, NAMING_CHARS).match(FILE_NAME) ?? []) this.#named.add(name.toLowerCase());
  }

  #areRoutine(calls: readonly Invocation[]): boolean {
    const isNamed = (call: Invocation): boolean =>
      this.#named.size > 0 && this.#named.has(nameOf(resolvePath(pathOf(call) ?? "")).toLowerCase());
    return calls.length > 0 && calls.every((call) => isRoutine(call, this.surroundings) && !isNamed(call));
  }
}

const sieves = new WeakMap<Branch, Sieve>();

/** The positions of all messages but routine tool work. Each entry is read once, however many cuts follow. */
export function unusualPositions(branch: Branch, { surroundings }: Rules): readonly number[] {
  const known = sieves.get(branch);
  const sieve = known?.surroundings.keep.join() === surroundings.keep.join() ? known : new Sieve(surroundings);
  sieves.set(branch, sieve);
  sieve.advance(branch);
  return sieve.positions;
}
