import { posix } from "node:path";
import type { ToolCall } from "../../events/pi-types.ts";
import { type FileUse, filesOf, isChange } from "../../projections/record/file-uses.ts";
import { textOf } from "../../projections/session/messages.ts";
import type { Item } from "../../projections/session/transcript.ts";

/** The messages that hold a file's text, and those that hold only the lines that were asked for, edited or found. */
export interface PageFile {
  path: string;
  text: number[];
  lines: number[];
}

type Indexed = { item: Item; index: number };

const ABSOLUTE = /^(\/|[A-Za-z]:\/)/;

/** For a read by a shell or an unknown tool. Pi's own tool says whether it gave the whole file. */
function printsAll({ name, arguments: { command, cmd, offset, limit } = {} }: ToolCall): boolean {
  return name !== "read" && !offset && !limit && !/\b(sed|awk|head|tail|grep|rg)\b/.test(String(command ?? cmd));
}

function holdsAll(use: FileUse, call: ToolCall): boolean {
  return use.how === "read" ? use.whole : use.how === "written" || (use.how === "printed" && printsAll(call));
}

/** Collects the files that the calls of a branch read or changed. */
export class Files {
  readonly #byPath = new Map<string, PageFile>();
  readonly #folder: string;

  constructor(cwd: string | undefined) {
    this.#folder = posix.join(String(cwd).replaceAll("\\", "/"), "/");
  }

  add(call: ToolCall, reply: Indexed, result: Indexed): void {
    const { message } = result.item;
    const failed = message.role === "toolResult" && message.isError;
    for (const use of filesOf(call, failed ? undefined : textOf(message))) {
      const { path, how } = use;
      // A search names a folder as often as a file.
      if (how === "swept" || (how === "searched" && !posix.extname(path))) continue;
      this.#fileAt(path)[holdsAll(use, call) && !failed ? "text" : "lines"].push(
        (isChange(use) ? reply : result).index,
      );
    }
  }

  #fileAt(spelled: string): PageFile {
    const normal = spelled.includes("://") ? spelled : posix.normalize(spelled.replaceAll("\\", "/"));
    const path = normal.startsWith(this.#folder) ? normal.slice(this.#folder.length) : normal;
    const file = this.#byPath.get(path) ?? { path, text: [], lines: [] };
    this.#byPath.set(path, file);
    return file;
  }

  /** Most used first. A command may run in another folder, so a relative path joins the only longer one that it ends. */
  list(): PageFile[] {
    const byName = Map.groupBy(this.#byPath.values(), ({ path }) => posix.basename(path));
    const files = [...byName.values()].flatMap((namesakes) => {
      const absolute = namesakes.filter(({ path }) => ABSOLUTE.test(path));
      return namesakes.filter((file) => {
        if (ABSOLUTE.test(file.path)) return true;
        const [longer, ...others] = absolute.filter(({ path }) => path.endsWith(`/${file.path}`));
        if (!longer || others.length > 0) return true;
        longer.text.push(...file.text);
        longer.lines.push(...file.lines);
        return false;
      });
    });
    const uses = ({ text, lines }: PageFile): number => text.length + lines.length;
    return files.sort((one, other) => uses(other) - uses(one));
  }
}
