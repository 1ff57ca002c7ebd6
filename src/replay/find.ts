import { existsSync, readdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { getSystemErrorMessage } from "node:util";
import { SettingsManager } from "@earendil-works/pi-coding-agent";
import { defaultSessionDir, readSessionHeader } from "../store/saved-session.ts";

/** Puts a file system's error in plain words. Any other error already has them. */
export function fileProblem(what: string, error: NodeJS.ErrnoException): Error {
  return error.errno ? new Error(`${what}: ${getSystemErrorMessage(error.errno)}.`, { cause: error }) : error;
}

export async function isSessionFile(path: string): Promise<boolean> {
  return existsSync(path) && statSync(path).isFile() && (await readSessionHeader(path)) !== undefined;
}

function jsonlFilesIn(folder: string, recursive: boolean): string[] {
  return readdirSync(folder, { recursive, withFileTypes: true })
    .filter((entry) => entry.name.endsWith(".jsonl") && !entry.isDirectory())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort();
}

/** Folders are searched to any depth, and a file that is named twice counts once. */
export function sessionFilesIn(paths: readonly string[]): string[] {
  const files = paths.flatMap((path) => {
    try {
      return statSync(path).isDirectory() ? jsonlFilesIn(path, true) : path;
    } catch (error) {
      throw fileProblem(`${path} cannot be read`, error as Error);
    }
  });
  return [...new Map(files.map((file) => [resolve(file), file])).values()];
}

/** The session that `pi --continue` would open. Pi's own lookup creates the folder, and may rewrite the file. */
export async function newestSession(): Promise<string> {
  const cwd = process.cwd();
  const shared =
    process.env.PI_CODING_AGENT_SESSION_DIR?.replace(/^~(?=$|[/\\])/, homedir()) ||
    SettingsManager.create(cwd).getSessionDir();
  const folder = shared ?? defaultSessionDir(cwd);
  const newestFirst = (existsSync(folder) ? jsonlFilesIn(folder, false) : [])
    .filter((file) => existsSync(file))
    .map((file) => ({ file, changedMs: statSync(file).mtimeMs }))
    .sort((a, b) => b.changedMs - a.changedMs);
  for (const { file } of newestFirst) {
    const header = await readSessionHeader(file);
    if (header && (!shared || header.cwd === cwd)) return file;
  }
  throw new Error(`${cwd} has no Pi session in ${folder}. Name a session file.`);
}
