import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { type Options, type Run, UsageError } from "./command.ts";
import { print, table, warn } from "./terminal.ts";

interface Command {
  usage: string;
  about: string;
  /** An option with no name for its value is a switch. */
  options: Partial<Record<keyof Options, [value: string, help: string]>>;
  maxPositionals: number;
  load(): Promise<{ run: Run }>;
}

const leaf: [string, string] = ["ID", "follow the branch that ends at this entry (default: the file's last entry)"];

const COMMANDS: Record<string, Command> = {
  explain: {
    usage: "[FILE] WHAT",
    about: "what did it forget? tell the story of a file name, a phrase, a message number or an id",
    options: {
      all: ["", "list every message that matches"],
      phrase: ["", "search for WHAT as text, even if it is also a number or a file's name"],
      leaf,
    },
    maxPositionals: Number.POSITIVE_INFINITY,
    load: () => import("./commands/explain.ts"),
  },
  savings: {
    usage: "[FILE|DIR...]",
    about: "what did I save? add up your sessions against stock Pi, by project and by week",
    options: { since: ["WHEN", "count from a day such as 2026-03-01, or over a span such as 30d or 4w"] },
    maxPositionals: Number.POSITIVE_INFINITY,
    load: () => import("./commands/savings.ts"),
  },
  replay: {
    usage: "[FILE]",
    about: "list what happened: who caused it, why, and what it did to the context's size",
    options: {
      leaf,
      requests: ["", "list each request to the model too"],
      machines: ["", "show the package's state machines too, for debugging"],
      html: ["OUT", "write one self-contained page with a chart and every request"],
    },
    maxPositionals: 1,
    load: () => import("./commands/replay.ts"),
  },
  context: {
    usage: "[FILE]",
    about: "print the messages that the model was given",
    options: { at: ["ID", "a reply: the request that it answered; any other entry: the context just after it"] },
    maxPositionals: 1,
    load: () => import("./commands/context.ts"),
  },
  notes: {
    usage: "[FILE] [PATH]",
    about: "list the agent's notes, or print one",
    options: { leaf },
    maxPositionals: 2,
    load: () => import("./commands/notes.ts"),
  },
  check: {
    usage: "[FILE...]",
    about: "check every line, and the invariants on every branch; exit 1 on a fault",
    options: {},
    maxPositionals: Number.POSITIVE_INFINITY,
    load: () => import("./commands/check.ts"),
  },
  estimate: {
    usage: "[FILE|DIR...]",
    about: "work out what folding would have saved in sessions recorded without it",
    options: { window: ["TOKENS", "the model's context window (default: 200000)"] },
    maxPositionals: Number.POSITIVE_INFINITY,
    load: () => import("./commands/estimate.ts"),
  },
};

const DEFAULT_FILE =
  "Without FILE, savings reads all your Pi sessions, and the others read this directory's newest. None is changed.";

function overview(): string[] {
  const rows = Object.entries(COMMANDS).map(([name, { usage, about }]) => [`  ${name} ${usage}`, about]);
  return [
    "Usage: pi-ledger COMMAND [--json]",
    "",
    "Shows what a Pi session gave the model, and why.",
    "",
    ...table(rows),
    "",
    DEFAULT_FILE,
    "pi-ledger COMMAND --help lists a command's options.",
  ];
}

function help(name: string, { usage, about, options }: Command): string[] {
  const rows = Object.entries(options).map(([option, [value, text]]) => [`  --${option} ${value}`, text]);
  return [
    `Usage: pi-ledger ${name} ${usage} [options]`,
    "",
    `${about.replace(/^.|(?<=\? )./g, (first) => first.toUpperCase())}.`,
    "",
    ...table([...rows, ["  --json", "print JSON instead of text"], ["  --help", "print this"]]),
    "",
    DEFAULT_FILE,
  ];
}

function parse(command: Command, args: string[]): { positionals: string[]; values: Options & Record<string, unknown> } {
  const own = Object.entries(command.options).map(([name, [value]]) => [name, { type: value ? "string" : "boolean" }]);
  const options = { ...Object.fromEntries(own), json: { type: "boolean" }, help: { type: "boolean", short: "h" } };
  try {
    return parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    // Node's advice after the first sentence is about positionals that start with a dash.
    throw new UsageError(`${(error as Error).message.split(/\.\s/)[0]}.`);
  }
}

async function dispatch([name = "--help", ...args]: string[]): Promise<number> {
  if (name === "help") return dispatch([...args.slice(0, 1), "--help"]);
  if (name === "--help" || name === "-h") print(overview().join("\n"));
  else if (name === "--version") {
    print(JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8")).version);
  } else if (Object.hasOwn(COMMANDS, name)) return runCommand(name, args);
  else throw new UsageError(`${JSON.stringify(name)} is not a command. Use ${Object.keys(COMMANDS).join(", ")}.`);
  return 0;
}

async function runCommand(name: string, args: string[]): Promise<number> {
  const command = COMMANDS[name] as Command;
  const { positionals, values } = parse(command, args);
  if (values.help) {
    print(help(name, command).join("\n"));
    return 0;
  }
  if (positionals.length > command.maxPositionals) throw new UsageError(`${name} takes only ${command.usage}.`);
  const report = await (await command.load()).run(positionals, values);
  print(values.json ? JSON.stringify(report.data, undefined, 2) : report.lines().join("\n"));
  return report.failed ? 1 : 0;
}

export async function main(args: string[]): Promise<void> {
  // A reader such as `head` closes the pipe when it has seen enough.
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
  });
  try {
    process.exitCode = await dispatch(args);
  } catch (error) {
    const { message } = error as Error;
    const misused = error instanceof UsageError;
    // Our own errors are plain ones. This kind comes of an entry in a shape that Pi never writes.
    if (error instanceof TypeError) warn(`the session cannot be replayed (${message}). See pi-ledger check.`);
    else warn(misused ? `${message} See pi-ledger --help.` : message);
    process.exitCode = misused ? 2 : 1;
  }
}
