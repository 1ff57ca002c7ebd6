// A long run is mostly routine tool work, of which a record needs only the latest.
import type { AgentMessage } from "../../events/pi-types.ts";
import type { Rules } from "../../reducers/rules.ts";
import type { Branch } from "../session/branch.ts";
import { callsOf, type Invocation, pathOf } from "../session/messages.ts";
import { isRoutine } from "./acts.ts";
import { type FileName, fileNameOf } from "./file-names.ts";
import { filesOf } from "./file-uses.ts";
import { joinPath, nameOf } from "./paths.ts";
import { saidLately } from "./requests.ts";

/** The files that a call reads with a file tool, or changes in any way. */
function pathsOf(call: Invocation): string[] {
  const path = pathOf(call);
  if (path) return [joinPath("", path)];
  return filesOf(call, "").flatMap(({ how, path }) => (how === "printed" || how === "searched" ? [] : path));
}

/** Sorts a branch's messages by the position at which each starts: a reply's results go with it. */
class Sieve {
  readonly surroundings: Rules["surroundings"];
  readonly unusual: number[] = [];
  /** Routine work, by the name of each file that it touched. */
  readonly routine = new Map<string, { name: FileName; positions: number[] }>();
  #end = 0;

  constructor(surroundings: Rules["surroundings"]) {
    this.surroundings = surroundings;
  }

  advance(branch: Branch): void {
    for (; this.#end < branch.entries.length; this.#end++) {
      const message = branch.messageAt(this.#end);
      if (message && message.role !== "toolResult") this.#take(message, this.#end);
    }
  }

  #take(message: AgentMessage, position: number): void {
    const calls = callsOf(message);
    if (calls.length === 0 || !calls.every((call) => isRoutine(call, this.surroundings))) {
      this.unusual.push(position);
      return;
    }
    for (const call of calls) for (const path of pathsOf(call)) this.#index(nameOf(path), position);
  }

  #index(name: string, position: number): void {
    if (name && !this.routine.get(name)?.positions.push(position))
      this.routine.set(name, { name: fileNameOf(name), positions: [position] });
  }
}

const sieves = new WeakMap<Branch, Sieve>();

/** Where each message starts but routine work on files that no recent request names. Each entry is read only once. */
export function unusualPositions(branch: Branch, rules: Rules): number[] {
  const { surroundings } = rules;
  const known = sieves.get(branch);
  const sieve = known?.surroundings.keep.join() === surroundings.keep.join() ? known : new Sieve(surroundings);
  sieves.set(branch, sieve);
  sieve.advance(branch);
  const said = saidLately(branch, rules);
  const named = [...sieve.routine.values()].filter(({ name }) => name.isProse || said.includes(name.upperCase));
  return [...sieve.unusual, ...named.flatMap(({ positions }) => positions)];
}
