import { existsSync, readdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { getSystemErrorMessage } from "node:util";
import { getAgentDir, SettingsManager } from "../pi.ts";
import { defaultSessionDir, readSessionHeader } from "../store/saved-session.ts";

/** Puts a file system's error in plain words. Any other error already has them. */
export function fileProblem(what: string, error: NodeJS.ErrnoException): Error {
  return error.errno ? new Error(`${what}: ${getSystemErrorMessage(error.errno)}.`, { cause: error }) : error;
}

export async function isSessionFile(path: string): Promise<boolean> {
  return existsSync(path) && statSync(path).isFile() && (await readSessionHeader(path)) !== undefined;
}

function jsonlFilesIn(folder: string, deeper: (inner: string) => string[] = () => []): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return deeper(path);
      return entry.name.endsWith(".jsonl") ? path : [];
    })
    .sort();
}

/** A folder that cannot be listed is given as it is, so that it fails alone, and with its cause, when it is opened. */
function jsonlFilesUnder(folder: string): string[] {
  try {
    return jsonlFilesIn(folder, jsonlFilesUnder);
  } catch {
    return [folder];
  }
}

/** Folders are searched to any depth, and a file that is named twice counts once. */
export function sessionFilesIn(paths: readonly string[]): string[] {
  const files = paths.flatMap((path) => {
    try {
      return statSync(path).isDirectory() ? jsonlFilesUnder(path) : path;
    } catch (error) {
      throw fileProblem(`${path} cannot be read`, error as Error);
    }
  });
  return [...new Map(files.map((file) => [resolve(file), file])).values()];
}

/** The one folder for every directory's sessions, if the user has named one. */
function sharedFolder(cwd: string): string | undefined {
  const named = process.env.PI_CODING_AGENT_SESSION_DIR?.replace(/^~(?=$|[/\\])/, homedir());
  return named || SettingsManager.create(cwd).getSessionDir();
}

/** All of the user's sessions: in Pi's own folder, in the one that they have named, and in any `others`. */
export function allSessionFiles(cwd: string, ...others: string[]): string[] {
  const folders = [join(getAgentDir(), "sessions"), sharedFolder(cwd), ...others];
  return sessionFilesIn(folders.filter((folder): folder is string => !!folder && existsSync(folder)));
}

/** The session that `pi --continue` would open. Pi's own lookup creates the folder, and may rewrite the file. */
export async function newestSession(): Promise<string> {
  const cwd = process.cwd();
  const shared = sharedFolder(cwd);
  const folder = shared ?? defaultSessionDir(cwd);
  const newestFirst = (existsSync(folder) ? jsonlFilesIn(folder) : [])
    .filter((file) => existsSync(file))
    .map((file) => ({ file, changedMs: statSync(file).mtimeMs }))
    .sort((a, b) => b.changedMs - a.changedMs);
  for (const { file } of newestFirst) {
    const header = await readSessionHeader(file);
    if (header && (!shared || header.cwd === cwd)) return file;
  }
  throw new Error(`${cwd} has no Pi session in ${folder}. Name a session file.`);
}
