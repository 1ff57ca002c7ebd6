import { posix } from "node:path";
import type { ToolCall } from "../../events/pi-types.ts";
import { commandOf, type FileUse, filesOf, isChange } from "../../projections/record/file-uses.ts";
import { mayBeSame, resolvePath } from "../../projections/record/paths.ts";

/** A message that holds some of a file. */
interface Use {
  message: number;
  /** For a reply: which of its calls holds it. */
  call?: number;
  /** As against only the lines that were asked for, edited or found. */
  isWhole: boolean;
  /** No other file's lines are mixed in. */
  isAlone: boolean;
}

export interface PageFile {
  path: string;
  uses: Use[];
}

const PRINTS_A_PART = /\b(sed|awk|head|tail|grep|rg|diff)\b/;

function holdsAll(use: FileUse, call: ToolCall): boolean {
  if (use.how === "printed") return !PRINTS_A_PART.test(commandOf(call) ?? "");
  return use.how === "read" ? use.whole : use.how === "written";
}

/** Collects the files that the calls of a branch read or changed. */
export class Files {
  readonly #byPath = new Map<string, PageFile>();
  readonly #folder: string;

  constructor(cwd: string | undefined) {
    this.#folder = String(cwd ?? "");
  }

  /** Takes a call that succeeded, with the places of its reply and its result. */
  add(call: ToolCall, output: string, at: { caller: number; call: number; result: number }): void {
    // A search names a folder as often as a file.
    const uses = filesOf(call, output).filter(
      ({ how, path }) => how !== "swept" && (how !== "searched" || posix.extname(path)),
    );
    const isAlone = uses.every(({ path }) => path === uses[0]?.path);
    for (const use of uses) {
      const holder = isChange(use) ? { message: at.caller, call: at.call } : { message: at.result };
      this.#fileAt(use.path).uses.push({ ...holder, isWhole: holdsAll(use, call), isAlone });
    }
  }

  #fileAt(spelled: string): PageFile {
    const path = spelled.includes("://") ? spelled : resolvePath(spelled, this.#folder);
    const file = this.#byPath.get(path) ?? { path, uses: [] };
    this.#byPath.set(path, file);
    return file;
  }

  /** Most used first. A command may run in another folder, so a relative path joins the only longer one that it ends. */
  list(): PageFile[] {
    const byName = Map.groupBy(this.#byPath.values(), ({ path }) => posix.basename(path));
    const files = [...byName.values()].flatMap((namesakes) =>
      namesakes.filter(({ path, uses }) => {
        const [longer, ...others] = namesakes.filter(
          (each) => each.path.length > path.length && mayBeSame(each.path, path),
        );
        if (!longer || others.length > 0) return true;
        longer.uses.push(...uses);
        return false;
      }),
    );
    return files.sort((one, other) => other.uses.length - one.uses.length);
  }
}
