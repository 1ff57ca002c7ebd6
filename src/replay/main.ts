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
  replay: {
    usage: "[FILE]",
    about: "list every event: who caused it, why, the tokens, and the machines' states",
    options: {
      leaf,
      requests: ["", "list each request to the model too"],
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
  explain: {
    usage: "[FILE] ID",
    about: "say whether a message is in context, what took it out, and how to get it back",
    options: { leaf },
    maxPositionals: 2,
    load: () => import("./commands/explain.ts"),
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
  "Without FILE, it reads the newest Pi session of the current directory. It never writes to a session.";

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
    `${about.replace(/^./, (first) => first.toUpperCase())}.`,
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
