// What a shell command does to files and to the world, as far as its words show.
import { joinPath } from "./paths.ts";

const MAX_COMMAND_CHARS = 4000;
const HEREDOC = /<<-? *(['"]?)(\w+)\1([^\n]*)\n([\s\S]*?)(?:\n[ \t]*\2(?=\n|$)|$)/g;
const TOKEN = /(?:"(?:\\.|[^"\\])*"|'[^']*'|[^\s;|&()<>"'])+|\d?>&\d|&&|\|\||&?>>?|[;|&\n()]/g;
const SEPARATOR = /^(?:&&|\|\||[;|&\n()])$/;
const WRAPPER = /^(?:\w+=.*|sudo|env|time|timeout|\d+[sm]?|npx|bunx|uvx|xargs|do|then|else|if|!|\{|-\w+)$/;
/** A name with an extension, a dotfile, the likes of Makefile, or a glob. */
const FILE_NAME =
  /^(?!-)[\p{L}\d_@~:./\\ *?-]*(?:[\p{L}\d_*?]\.[A-Za-z]\w{0,9}|file|(?<=^|[/\\])\.[A-Za-z][\w.-]*|(?<!\s)\*)$/u;
/** Programs that take nothing but files, so that a name such as LICENSE or bin/run is one too. */
const TAKES_FILES = /^(?:cat|bat|nl|head|tail|less|more|gc|get-content)$/i;
const OPERAND = /^(?![-+]|\d+[a-zA-Z]?$)[^$`=]+$/;
/** The first operand of these is a program or a pattern, where `.name` and `a.*` are no files. */
const TAKES_PATTERN = /^(?:jq|[ef]?grep|rg|ag|g?sed|awk|sd)$/;
const QUOTED_FILE_NAME = /(?<=["'])[\w@~:./\\-]*\w\.[A-Za-z]\w{0,9}(?=["'])/g;

const PRINTS = /^(?:cat|bat|sed|awk|nl|head|tail|less|more|type|get-content|gc|git show)$/i;
const LOOKS =
  /^(?:cd|ls|dir|tree|find|fd|[ef]?grep|rg|ag|wc|sort|uniq|cut|tr|jq|diff|echo|printf|pwd|which|stat|file|du|sleep|true|test|\[|for|done|fi|\}|findstr|(?:select|get|where|format|measure)-\w+|git (?:status|log|diff|grep|blame|ls-files|rev-parse))$/i;
const EDITS_IN_PLACE = /^(?:g?sed|perl|ruby)\b.* (?:-[a-zA-Z]{0,3}i|--in-place)/;
const REPLACES_FILES =
  /^(?:rm|mv|tee|patch|sd|(?:set|add|clear)-content|tee-object|out-file|(?:remove|move)-item|git (?:rm|mv))$/i;
/** These take what is piped to them, and print none of it. */
const SWALLOWS = /^(?:(?:set|add)-content|out-file)$/i;
const REWRITES_TREE =
  /^git (?:checkout(?! -[bB])|switch(?! -c)|restore(?! --staged)|reset --hard|stash(?! list| show| drop)|pull|merge |rebase|cherry-pick|revert|apply|am)/;
const FORMATS = /^(?:\S+ ){0,3}(?:\S*fmt|\S*format|black|isort|goimports)(?::\w+)?(?: |$)| --(?:write|fix)\b/;
const ONLY_CHECKS = / --(?:check|diff|dry-run)\b|:check\b|^gofmt(?!.* -w)/;
const SCRIPT_WRITES = /\.write(?:_text|lines)?\(|writeFile(?:Sync)?\(/;
/** Acts whose result cannot be had again by repeating them: a job's id, a commit, a request that was sent. */
const REACHES_OUT =
  /^(?:nohup|setsid|start-(?:job|process)|tmux new|screen|mail|sendmail|git (?:commit|push|tag))\b|^(?:curl|wget|gh api)\b.* (?:-X ?(?!GET)|-[dFf] |--(?:data|json|post|form))|^(?:\S+ ){0,3}\S*\b(?:create|send|publish|deploy|submit|comment|merge|apply|migrate)\b| run (?:-d|--detach)\b/i;

/**
 * - `printed`: the output holds some of the file, in a form of its own. `searched`: it only shows an interest.
 * - `changed`: in a way that the session does not show. `swept`: it may have, as under a formatter. An empty path
 *   stands for any file.
 */
export type ShellUse = { path: string } & (
  | { how: "written"; text: string }
  | { how: "printed" | "searched" | "changed" | "swept" }
);

export interface Script {
  files: ShellUse[];
  onlyReads: boolean;
  reachesOut: boolean;
}

interface Step {
  /** The program, and for git its subcommand. */
  program: string;
  words: string[];
  /** Where it sends its output, and whether that replaces what was there. */
  outputs: { path: string; replaces: boolean }[];
  /** The steps of one pipeline share a number. */
  pipeline: number;
}

function stepOf(tokens: readonly string[], pipeline: number): Step {
  const words: string[] = [];
  const outputs: Step["outputs"] = [];
  for (const [index, token] of tokens.entries()) {
    const word = token.replace(/^(["'])([\s\S]*)\1$/, "$2");
    const redirect = /^&?(>>?)$/.exec(tokens[index - 1] ?? "")?.[1];
    if (redirect && !/^(?:\/dev\/|\$?nul)/i.test(word)) outputs.push({ path: word, replaces: redirect === ">" });
    if (!redirect && !/^[\d&]?>/.test(token) && (words.length > 0 || !WRAPPER.test(word))) words.push(word);
  }
  if (words[0] === "git" && words[1] === "-C") words.splice(1, 2);
  words[0] &&= words[0].replace(/^.*[/\\]|\.exe$/g, "");
  return { program: words.slice(0, words[0] === "git" ? 2 : 1).join(" "), words, outputs, pipeline };
}

function stepsOf(tokens: readonly string[]): Step[] {
  let pipeline = 0;
  const groups = [{ tokens: [] as string[], pipeline }];
  for (const token of tokens) {
    if (SEPARATOR.test(token)) groups.push({ tokens: [], pipeline: /^[|()]$/.test(token) ? pipeline : ++pipeline });
    else groups.at(-1)?.tokens.push(token);
  }
  return groups.map((group) => stepOf(group.tokens, group.pipeline)).filter((step) => step.program);
}

function filesNamed(program: string, words: readonly string[]): string[] {
  const operands = words.slice(1).filter((word) => !word.startsWith("-"));
  if (TAKES_PATTERN.test(program) && /^\.\w|[*?]/.test(operands[0] ?? "")) operands.shift();
  const shape = TAKES_FILES.test(program) || SWALLOWS.test(program) ? OPERAND : FILE_NAME;
  return operands.filter((word) => shape.test(word));
}

function usesOf({ program, words }: Step, isShown: boolean): ShellUse[] {
  const line = words.join(" ");
  const named = filesNamed(program, words);
  const each = (how: "printed" | "searched" | "changed" | "swept"): ShellUse[] => named.map((path) => ({ how, path }));
  if (/^(?:cp|copy-item)$/i.test(program)) return each("changed").slice(-1);
  const anyFile: ShellUse[] = [{ how: "swept", path: "" }];
  // Which files a glob or a dot stood for is not known.
  const isNamed = named.length > 0 && !named.some((path) => /[*?]/.test(path)) && !words.includes(".");
  if (REPLACES_FILES.test(program)) return each("changed");
  if (EDITS_IN_PLACE.test(line) || REWRITES_TREE.test(line)) return [...each("changed"), ...(isNamed ? [] : anyFile)];
  if (PRINTS.test(program) || program === "git diff") return each(isShown ? "printed" : "searched");
  if (LOOKS.test(program)) return each("searched");
  if (!FORMATS.test(line) || ONLY_CHECKS.test(line)) return [];
  return isNamed ? each("swept") : anyFile;
}

/** `cat > file <<'END'` is a write, and a script that writes files changes the ones that it names. */
function scriptedUses(command: string, bodies: readonly string[], steps: readonly Step[]): ShellUse[] {
  const [text] = bodies;
  const writers = steps.filter(
    ({ words, outputs }) => words[0] === "cat" && words.length === 1 && outputs[0]?.replaces,
  );
  const path = writers[0]?.outputs[0]?.path;
  if (path && text !== undefined && bodies.length === 1) return [{ how: "written", path, text: `${text}\n` }];
  const runsCode = steps.some(({ program }) => /^(?:python[\d.]*|py|node|bun|ruby|uv)$/.test(program));
  if (!runsCode || !SCRIPT_WRITES.test(command)) return [];
  return [...new Set(command.match(QUOTED_FILE_NAME))].map((named) => ({ how: "changed", path: named }));
}

/** Paths come back relative to where the command started. */
export function readScript(command: string): Script {
  const bodies: string[] = [];
  const bare = command.replace(HEREDOC, (_whole, _quote, _end, rest: string, body: string) => {
    bodies.push(body);
    return rest;
  });
  const tokens: string[] = bare.slice(0, MAX_COMMAND_CHARS).match(TOKEN) ?? [];
  const steps = stepsOf(tokens);
  const files: ShellUse[] = [];
  const silent = new Set(steps.filter(({ program }) => SWALLOWS.test(program)).map(({ pipeline }) => pipeline));
  let folder = "";
  const add = (uses: readonly ShellUse[]): void => {
    for (const use of uses) files.push({ ...use, path: use.path && joinPath(folder, use.path) });
  };
  for (const step of steps) {
    if (/^(?:cd|pushd|set-location)$/i.test(step.program)) folder = joinPath(folder, step.words.at(-1) ?? "");
    add([
      ...usesOf(step, !silent.has(step.pipeline)),
      ...step.outputs.map(({ path }) => ({ how: "changed" as const, path })),
    ]);
  }
  add(scriptedUses(command, bodies, steps));
  const acting = steps.filter(({ program }) => !PRINTS.test(program) && !LOOKS.test(program));
  return {
    files,
    onlyReads: acting.length === 0 && files.every(({ how }) => how === "printed" || how === "searched"),
    reachesOut: tokens.slice(1).includes("&") || acting.some(({ words }) => REACHES_OUT.test(words.join(" "))),
  };
}
