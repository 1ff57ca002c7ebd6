import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";

/** No model has seen the whole of a larger file. */
const MAX_FILE_BYTES = 2_000_000;
/** Each costs a `stat` after every command. */
const MAX_WATCHED = 64;

/** As Pi's tools read a path. */
export function locate(path: string, cwd: string): string {
  return resolve(cwd, path.replace(/^@/, "").replace(/^~(?=[/\\])/, homedir()));
}

function stampOf(file: string): string | undefined {
  try {
    const stats = statSync(file);
    return stats.isFile() && stats.size <= MAX_FILE_BYTES ? `${stats.mtimeMs} ${stats.size}` : undefined;
  } catch {
    return undefined;
  }
}

/** Undefined for anything but a readable text file of a sensible size. */
export function readText(file: string): string | undefined {
  try {
    const text = stampOf(file) && readFileSync(file, "utf8");
    return text?.includes("\0") ? undefined : text;
  } catch {
    return undefined;
  }
}

function digestOf(file: string): string {
  return createHash("sha1")
    .update(readText(file) ?? "")
    .digest("hex");
}

/** Notices when a file that the model has seen changes behind its back: by a script, a formatter or the user. */
export class FileWatch {
  readonly #seen = new Map<string, { stamp: string; digest: string }>();

  /** The model now knows this file as it is. */
  see(file: string): void {
    const stamp = stampOf(file);
    const known = this.#seen.get(file);
    this.#seen.delete(file);
    if (stamp) this.#seen.set(file, known?.stamp === stamp ? known : { stamp, digest: digestOf(file) });
    if (this.#seen.size > MAX_WATCHED) this.#seen.delete(this.#seen.keys().next().value as string);
  }

  /** Each changed file is given once. One that was rewritten with the same text has not changed. */
  takeChanged(): string[] {
    const changed: string[] = [];
    for (const [file, known] of this.#seen) {
      const stamp = stampOf(file);
      if (stamp === known.stamp) continue;
      if (stamp && digestOf(file) === known.digest) known.stamp = stamp;
      else changed.push(file);
    }
    for (const file of changed) this.#seen.delete(file);
    return changed;
  }
}
