// A real host in a process of its own, driven over its RPC protocol, with a scripted model.
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { writeFiles } from "../real-pi.ts";
import { textOf } from "../scripted-model.ts";
import { modelServer, pairingFaults, providers } from "./model-server.ts";

const PROBE = fileURLToPath(new URL("probe.ts", import.meta.url));

/** The `launch` for a Pi of any version. `agentDir` is one that a package was installed into. */
export const launchPi =
  (cli, agentDir = undefined) =>
  async (host) => {
    await once(host.server.listen(0, "127.0.0.1"), "listening");
    host.agentDir = agentDir ?? host.agentDir;
    writeFiles(host.agentDir, {
      "models.json": providers(host.server.address().port, host.options),
      ...(host.options.compaction && { "settings.json": { compaction: host.options.compaction } }),
    });
    return [process.execPath, cli];
  };

/** `launch(host)` makes the server listen, writes the host's settings, and gives its command. */
export class RpcHost {
  requests = [];
  summaries = [];
  results = [];
  told = [];
  problems = [];
  replies = [];
  #lines = new EventEmitter();
  #sent = 0;

  static async start(launch, packagePath, options = {}) {
    const host = new RpcHost();
    const home = mkdtempSync(join(tmpdir(), "ledger-host-"));
    Object.assign(host, { options, home, agentDir: join(home, "agent"), cwd: join(home, "work") });
    mkdirSync(host.cwd);
    writeFiles(host.cwd, options.files);
    if (options.settings) writeFiles(host.agentDir, { "notes-compaction/settings.json": options.settings });
    host.server = modelServer((request) => host.#answer(request));
    const extensions = [packagePath ?? [], PROBE, options.extensions ?? []].flat().flatMap((path) => ["-e", path]);
    host.command = [...(await launch(host)), "--mode", "rpc", "--model", "scripted/m1", ...extensions];
    onTestFinished(async () => {
      await host.#quit();
      host.server.close();
      rmSync(home, { recursive: true, force: true });
      expect(host.problems).toEqual([]);
    });
    await host.#open();
    return host;
  }

  get last() {
    return this.requests.at(-1);
  }

  get result() {
    return this.results.at(-1);
  }

  async entries() {
    const { sessionFile } = await this.send({ type: "get_state" });
    return readFileSync(sessionFile, "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  }

  async #open(...more) {
    const [command, ...args] = [...this.command, ...more];
    const env = {
      PATH: process.env.PATH,
      HOME: this.home,
      PI_CODING_AGENT_DIR: this.agentDir,
      PI_OFFLINE: "1",
      PI_TELEMETRY: "0",
    };
    this.child = spawn(command, args, { cwd: this.cwd, env });
    let errors = "";
    this.child.stderr.on("data", (data) => {
      errors += data;
    });
    this.exited = once(this.child, "close").then(([code]) => {
      if (errors.trim()) this.problems.push(errors);
      return new Error(`The host ended with code ${code}: ${errors}`);
    });
    createInterface(this.child.stdout).on("line", (line) => this.#receive(JSON.parse(line)));
    await this.send({ type: "get_state" });
  }

  async #quit() {
    this.child.stdin.end();
    const timer = setTimeout(() => this.child.kill(), 10_000);
    await this.exited;
    clearTimeout(timer);
  }

  /** Quits and resumes the same file. `between` may edit it. */
  async restart(between = undefined) {
    const { sessionFile } = await this.send({ type: "get_state" });
    await this.#quit();
    between?.(sessionFile);
    await this.#open("--continue");
  }

  #receive(line) {
    if (line.type === "extension_error") this.problems.push(`${line.event}: ${line.error}`);
    if (line.method === "notify") this.told.push(line.message);
    if (line.type === "tool_execution_end")
      this.results.push({
        tool: line.toolName,
        text: textOf(line.result),
        details: line.result.details,
        isError: !!line.isError,
      });
    this.#lines.emit(line.type === "response" ? line.id : line.type, line);
  }

  async #next(name) {
    const [line] = await Promise.race([once(this.#lines, name), this.exited.then((error) => Promise.reject(error))]);
    return line;
  }

  async send(command) {
    const id = `command-${++this.#sent}`;
    const response = this.#next(id);
    this.child.stdin.write(`${JSON.stringify({ id, ...command })}\n`);
    const { success, error, data } = await response;
    if (!success) throw new Error(error);
    return data;
  }

  #answer(request) {
    this.problems.push(...pairingFaults(request));
    // OMP's handoff is a summary that is asked for with the agent's tools declared.
    if (request.tools.length === 0 || request.body.tool_choice === "none")
      return `SUMMARY-${this.summaries.push(request)}`;
    this.requests.push(request);
    if (this.replies.length === 0) this.problems.push("the model was called more often than scripted");
    return this.replies.shift() ?? "unscripted";
  }

  /** With no replies given, the model says "ok". */
  async prompt(message, ...replies) {
    this.replies.push(...(replies.length > 0 ? replies : ["ok"]));
    const ended = this.#next("agent_end");
    await this.send({ type: "prompt", message });
    await ended;
    let state;
    do state = await this.send({ type: "get_state" });
    while (state.isStreaming || state.isCompacting);
    if (this.replies.splice(0).length > 0) this.problems.push("scripted replies were not used");
  }

  async use(call) {
    await this.prompt(`use ${call.name}`, call, "ok");
    return this.result;
  }

  /** What a slash command tells the user. */
  async slash(message) {
    const known = this.told.length;
    await this.send({ type: "prompt", message });
    await expect.poll(() => this.told.length, { timeout: 30_000 }).toBeGreaterThan(known);
    return this.told.slice(known).join("\n");
  }
}
