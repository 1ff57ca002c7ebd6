import { isRefusal } from "../../decisions/facts.ts";
import { parseNotePath } from "../../decisions/note-write.ts";
import { isNamed } from "../../interop/sharing/identity.ts";
import { Links } from "../../interop/sharing/links.ts";
import { formatNumber, oneLine } from "../../projections/text.ts";
import type { Note } from "../../reducers/notes.ts";
import type { Run } from "../command.ts";
import { isSessionFile } from "../find.ts";
import { branchOf, chooseSession, ledgerAt, type Session } from "../session.ts";
import { localTime, table } from "../terminal.ts";

function describe(path: string, { text, createdMs, updatedMs }: Note): object {
  return { path, text, createdMs, updatedMs };
}

function listLines(notes: [string, Note][]): string[] {
  if (notes.length === 0) return ["This branch has no notes."];
  const rows = notes.map(([path, note]) => [
    localTime(note.updatedMs),
    formatNumber(note.text.length),
    oneLine(path, 500),
  ]);
  return table([["UPDATED", "CHARACTERS", "PATH"], ...rows], [1]);
}

/** Undefined unless the path names a note of this session's own agent. */
function ownPath({ header, entries }: Session, asked: string): string | undefined {
  const target = parseNotePath(asked, "note");
  if (isRefusal(target)) return undefined;
  return !target.agent || isNamed(new Links(header.id, entries).identity, target.agent) ? target.path : undefined;
}

export const run: Run = async (positionals, { leaf }) => {
  const [first = ""] = positionals;
  const namesFile = positionals.length === 2 || first.endsWith(".jsonl") || (await isSessionFile(first));
  const [file, asked] = namesFile ? positionals : [undefined, ...positionals];
  const session = await chooseSession(file);
  const notes = [...ledgerAt(session, branchOf(session, leaf)).state.notes].sort(([a], [b]) => (a < b ? -1 : 1));
  if (asked === undefined) {
    const data = { file: session.path, notes: notes.map(([path, note]) => describe(path, note)) };
    return { data, lines: () => listLines(notes) };
  }
  const wanted = ownPath(session, asked) ?? asked;
  const found = notes.find(([path]) => path === wanted);
  if (!found) {
    const known = notes.length > 0 ? `It has: ${oneLine(notes.map(([path]) => path).join(", "), 300)}` : "It has none";
    throw new Error(`${session.path} has no note ${JSON.stringify(asked)} on this branch. ${known}.`);
  }
  return { data: describe(...found), lines: () => [found[1].text.replace(/\n$/, "")] };
};
