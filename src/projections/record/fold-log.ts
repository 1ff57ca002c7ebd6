import type { ToolCall, ToolResultMessage } from "../../events/pi-types.ts";
import { imagesOf, pathOf, textOf } from "../session/messages.ts";
import { callResults, perUnit, type Unit } from "../session/transcript.ts";
import { count, fence, oneLine, sliceText, tokensOfText } from "../text.ts";

/** Logs stay in every later request, so a line says just enough to choose what to read again. */
const TARGET_CHARS = 40;
const KEY_LINE_CHARS = 200;
/** An answer this short costs less to keep than to fetch again. */
const SHORT_OUTPUT_CHARS = 20;
/** Past this, the line cannot show the arguments, so it also names the entry that holds them. */
const LONG_INPUT_CHARS = 2000;

const NAMES_A_CAUSE = /error|fail|fatal|panic|exception|denied|not found|no such|cannot|could not|timed out|✗|✕/i;
const EXIT_STATUS = /^Command (exited with code \d+|timed out|aborted)/;

/** The end of a long path tells files apart; its start is the same on every line. */
function pathEnd(path: string): string {
  if (path.length <= TARGET_CHARS) return path;
  const end = sliceText(path, path.length - TARGET_CHARS + 1);
  return `…${/(?:[/\\][^/\\]*){1,2}$/.exec(end)?.[0] ?? end}`;
}

export function targetOf(call: ToolCall): string {
  const { command, query, pattern, url, action, offset, ...rest } = call.arguments ?? {};
  const path = pathOf(call);
  const named = [action, command, query, pattern, url].filter((value) => typeof value === "string");
  const asked =
    named.length > 0 || path ? named.join(" ") : Object.values(rest).find((value) => typeof value === "string");
  // Agents start most commands by changing to the same directory, and merge the streams of most.
  const what = oneLine(String(asked ?? "").replace(/^cd [^\n&;]+&& | 2>(&1|\/dev\/null)/g, ""), TARGET_CHARS);
  const where = path ? oneLine(`${pathEnd(path)}${offset ? `:${offset}` : ""}`, 2 * TARGET_CHARS) : "";
  return `${what} ${where}`.trim();
}

/** The line that says why a call failed, and the exit status when that is another line. */
function failureOf(output: string): string {
  const lines = output.split("\n").filter((line) => line.trim());
  const status = EXIT_STATUS.exec(lines.at(-1) ?? "")?.[1];
  if (status) lines.pop();
  const key = oneLine(lines.find((line) => NAMES_A_CAUSE.test(line)) ?? lines.at(-1) ?? "", KEY_LINE_CHARS);
  return `FAILED${status ? ` (${status})` : ""}${key && `: ${key}`}`;
}

function outcomeOf(call: ToolCall, result: ToolResultMessage | undefined): string {
  if (!result) return "no result";
  const output = textOf(result).trim();
  if (result.isError) return failureOf(output);
  const images = imagesOf(result).length;
  if (images > 0) return `ok, ${count(images, "image")}`;
  const saysMore = call.name !== "edit" && call.name !== "write" && !/^(\(no output\))?$/.test(output);
  return saysMore && output.length <= SHORT_OUTPUT_CHARS ? `ok: ${oneLine(output, SHORT_OUTPUT_CHARS)}` : "ok";
}

/** What stands for one folded exchange. It quotes no arguments as a call, so there is nothing to imitate. */
export const logOf = perUnit((unit): string => {
  const [reply] = unit.items;
  const said = textOf(reply.message).trim();
  const lines = callResults(unit).map(({ call, result }) => {
    const input = JSON.stringify(call.arguments ?? {}).length > LONG_INPUT_CHARS ? ` (input ${reply.id})` : "";
    const what = `${oneLine(String(call.name), TARGET_CHARS)} ${targetOf(call)}`.trim();
    return `${(result ?? reply).id} ${what} → ${outcomeOf(call, result?.message)}${input}`;
  });
  return (said ? [`said: ${said}`, ...lines] : lines).join("\n").toWellFormed();
});

/** The estimated tokens that folding this exchange takes off a request. */
export const gainOf = perUnit((unit): number => unit.tokens - tokensOfText(logOf(unit)));

/** Only a context's first log explains itself; the same words on every one would cost more than some logs. */
export function logText(foldIds: readonly string[], units: readonly Unit[], first: boolean): string {
  const legend =
    "Generated log of folded tool work, not from the user. history read with the id that starts a line returns the original.\n";
  return fence(
    "folded",
    `id=${JSON.stringify(foldIds.join(" "))}`,
    (first ? legend : "") + units.map(logOf).join("\n"),
  );
}
