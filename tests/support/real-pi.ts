// The real Pi in this process, with this package and a scripted model. Free of vitest, so benchmarks can use it too.
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import * as agent from "@earendil-works/pi-coding-agent";
import { advanceClock } from "./clock.ts";
import { filler, modelOf, PROVIDER, registerScriptedModel, textOf } from "./scripted-model.ts";
import { registerServedModels, startServer } from "./servers/server.ts";
import { requestFaults } from "./valid-request.ts";

export const PACKAGE_ROOT = fileURLToPath(new URL("../..", import.meta.url));

export function writeFiles(root, files = {}) {
  for (const [name, data] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(
      join(root, name),
      typeof data === "string" || data instanceof Uint8Array ? data : JSON.stringify(data),
    );
  }
}

/** A tool that prints what it is told to: `emit({ tag, tokens, text, fail, image })`. */
const emitTool = {
  name: "emit",
  label: "emit",
  description: "Prints text.",
  annotations: { readOnlyHint: true },
  parameters: { type: "object", properties: {} },
  async execute(_id, { tag = "out", tokens = 0, text = filler(tag, tokens), fail, image }) {
    return { content: [{ type: "text", text }, ...(image ? [image] : [])], details: {}, isError: fail };
  },
};

/**
 * Options, all optional:
 * - `window`, or `models` (default m1 and m2); Pi's reserve and kept tail shrink with a small window, unless
 *   `piDefaults` is set. A model with an `api` (see servers/models.ts) is reached over HTTP
 * - `settings` and `roles` (ours), `piSettings`, `agentFiles`, `files` (in the working directory)
 * - `session` (a file, copied first), `inMemory`, `home` (share one between two Pis), `tools`, `excludeTools`
 * - `before` and `after`: extension factories around ours; `withPackage: false`; `packageRoot`; `ui: false`
 */
export class RealPi {
  /** Requests of the agent, and of any summariser. */
  requests = [];
  summaries = [];
  /** Every finished tool call, nested ones too: `{ tool, text, value, details, content, isError }`. */
  results = [];
  /** What the user was told. */
  told = [];
  /** Extension errors, invalid requests and faults in the script. A good run has none. */
  problems = [];
  replies = [];
  summaryReplies = [];
  editorText = "";

  static async start(options = {}) {
    const pi = new RealPi();
    pi.options = { withPackage: true, ui: true, ...options };
    pi.home = options.home ?? mkdtempSync(join(tmpdir(), "ledger-"));
    pi.agentDir = join(pi.home, "agent");
    pi.cwd = join(pi.home, "work");
    for (const dir of [pi.agentDir, pi.cwd]) mkdirSync(dir, { recursive: true });
    writeFiles(pi.cwd, options.files);
    writeFiles(pi.agentDir, options.agentFiles);
    if (options.settings) pi.writeSettings(options.settings);
    if (options.roles) pi.writeRoles(options.roles);
    const copy = options.session && join(pi.home, `resumed-${performance.now()}.jsonl`);
    if (copy) copyFileSync(options.session, copy);
    if (pi.models.some((model) => model.api))
      pi.server = await startServer(
        () => pi.models,
        (request) => pi.#answer(request),
      );
    await pi.open(copy);
    return pi;
  }

  writeSettings(settings) {
    writeFiles(this.agentDir, { "notes-compaction/settings.json": settings });
  }

  writeRoles(roles) {
    writeFiles(this.agentDir, { "notes-compaction/model-roles.json": { roles } });
  }

  get models() {
    const contextWindow = this.options.window ?? 200_000;
    const models = this.options.models ?? [{ id: "m1" }, { id: "m2" }];
    return models.map((model) => ({ contextWindow, ...(model.api && { baseUrl: this.server?.url }), ...model }));
  }

  get session() {
    return this.runtime.session;
  }

  get file() {
    return this.session.sessionFile;
  }

  get branch() {
    return this.session.sessionManager.getBranch();
  }

  /** Our decisions on the branch. `eventsOf` also gives what the host merely observed. */
  get events() {
    return this.#allEvents.filter((event) => event?.type !== "observed");
  }

  get #allEvents() {
    return this.branch.flatMap((entry) => {
      if (entry.type === "compaction") return entry.details?.["context-ledger"] ?? [];
      return entry.customType === "context-ledger" ? (entry.data ?? entry.details) : [];
    });
  }

  eventsOf(type) {
    return this.#allEvents.filter((event) => event.type === type);
  }

  get last() {
    return this.requests.at(-1);
  }

  /** Why the server turned requests away: the name of a rule for each. */
  get refusals() {
    return [...this.requests, ...this.summaries].flatMap((request) => request.refusal?.rule ?? []);
  }

  get result() {
    return this.results.at(-1);
  }

  /** The id of the first message entry that contains this text. */
  idOf(text) {
    return this.branch.find(
      (entry) => entry.type === "message" && entry.message.role !== "system" && textOf(entry.message).includes(text),
    ).id;
  }

  async open(file) {
    Object.assign(process.env, {
      HOME: this.home,
      PI_CODING_AGENT_DIR: this.agentDir,
      PI_OFFLINE: "1",
      PI_TELEMETRY: "0",
    });
    const { SessionManager } = agent;
    const fresh = () => (this.options.inMemory ? SessionManager.inMemory(this.cwd) : SessionManager.create(this.cwd));
    const sessionManager = file ? SessionManager.open(file, undefined, this.cwd) : fresh();
    this.runtime = await agent.createAgentSessionRuntime((target) => this.#create(target), {
      cwd: this.cwd,
      agentDir: this.agentDir,
      sessionManager,
    });
    this.runtime.setRebindSession(() => this.#bind());
    await this.#bind();
  }

  async #create({ cwd, sessionManager, sessionStartEvent }) {
    const { options } = this;
    const window = Math.min(...this.models.map((model) => model.contextWindow));
    const compaction = {
      reserveTokens: Math.min(16_384, Math.round(window * 0.08)),
      keepRecentTokens: Math.min(20_000, Math.round(window * 0.1)),
    };
    const settingsManager = agent.SettingsManager.inMemory({
      cacheWarming: "off",
      retry: { enabled: false },
      ...options.piSettings,
      compaction: { ...(!options.piDefaults && compaction), ...options.piSettings?.compaction },
    });
    const world = (pi) => {
      const { served = [], scripted = [] } = Object.groupBy(this.models, ({ api }) => (api ? "served" : "scripted"));
      registerScriptedModel(pi, scripted, (request) => this.#answer(request));
      registerServedModels(pi, served);
      pi.registerTool(emitTool);
    };
    const early = options.before ?? [];
    const services = await agent.createAgentSessionServices({
      cwd,
      agentDir: this.agentDir,
      settingsManager,
      resourceLoaderOptions: {
        additionalExtensionPaths: options.withPackage ? [options.packageRoot ?? PACKAGE_ROOT] : [],
        extensionFactories: [world, agent.createCodemodeExtension(), ...(options.after ?? []), ...early],
        // Pi runs factories after packages, so those that must run before ours are moved to the front.
        extensionsOverride: (loaded) => {
          const late = loaded.extensions.length - early.length;
          return { ...loaded, extensions: [...loaded.extensions.slice(late), ...loaded.extensions.slice(0, late)] };
        },
      },
    });
    const { errors, warnings = [] } = services.resourceLoader.getExtensions();
    this.problems.push(...[...errors, ...warnings].map((fault) => fault.error ?? fault.warning));
    const saved = sessionManager.buildSessionContext().model?.modelId;
    const model = this.model(this.models.some(({ id }) => id === saved) ? saved : this.models[0].id);
    const { tools, excludeTools } = options;
    const created = await agent.createAgentSessionFromServices({
      services,
      sessionManager,
      sessionStartEvent,
      model,
      tools,
      excludeTools,
    });
    return { ...created, services, diagnostics: services.diagnostics };
  }

  model(id) {
    return {
      provider: PROVIDER,
      api: PROVIDER,
      baseUrl: "http://127.0.0.1",
      ...modelOf(this.models.find((model) => model.id === id)),
    };
  }

  async #bind() {
    const handlers = {
      notify: (message) => this.told.push(message),
      setEditorText: (text) => Object.assign(this, { editorText: text }),
      ...this.options.ui,
    };
    const silent = this.session.extensionRunner.getUIContext();
    await this.session.bindExtensions({
      ...(this.options.ui && { uiContext: { ...silent, ...handlers }, mode: "rpc" }),
      onError: (fault) => this.problems.push(`${fault.event}: ${fault.stack ?? fault.error}`),
    });
    this.session.subscribe((event) => {
      if (event.message?.errorMessage?.includes("the script threw") && event.type === "message_end")
        this.problems.push(event.message.errorMessage);
      if (event.type !== "tool_execution_end") return;
      const { content, details, structuredContent } = event.result;
      this.results.push({
        tool: event.toolName,
        text: textOf(event.result),
        value: structuredContent,
        details,
        content,
        isError: event.isError,
      });
    });
  }

  #answer(request) {
    // Pi orders a reply and a compaction by their milliseconds, and a scripted reply takes none.
    advanceClock(2);
    this.options.onRequest?.(request, this);
    if (request.kind === "summary") {
      this.summaries.push(request);
      if (request.refusal) return undefined;
      return this.summaryReplies.shift() ?? `SUMMARY-${this.summaries.length}`;
    }
    this.requests.push(request);
    if (this.options.withPackage) this.problems.push(...requestFaults(request.messages));
    if (request.overflowed || request.refusal) return undefined;
    if (this.replies.length === 0 && !this.options.lenient)
      this.problems.push("the model was called more often than scripted");
    return this.replies.shift() ?? "unscripted";
  }

  /** Runs something that may call the model, with these replies, until Pi is idle. */
  async run(action, ...replies) {
    this.replies.push(...replies);
    try {
      return await action();
    } finally {
      do await new Promise((done) => setImmediate(done));
      while (!this.session.isIdle);
      const unused = this.replies.splice(0).length;
      if (unused > 0 && !this.options.lenient) this.problems.push(`${unused} scripted replies were not used`);
    }
  }

  /** With no replies given, the model says "ok". */
  prompt(text, ...replies) {
    return this.run(() => this.session.prompt(text), ...(replies.length > 0 ? replies : ["ok"]));
  }

  /** A slash command, or a prompt that must not reach the model. */
  command(text) {
    return this.run(() => this.session.prompt(text));
  }

  /** One tool call in a turn of its own; gives its result. */
  async use(tool, args) {
    await this.prompt(`use ${tool}`, { type: "toolCall", name: tool, arguments: args }, "ok");
    return this.result;
  }

  /** Gives the error instead of throwing it. */
  compact(instructions = undefined, ...replies) {
    return this.run(() => this.session.compact(instructions).catch((error) => error), ...replies);
  }

  /** Quits and resumes the same file. `between` may edit it. */
  async restart(changes = {}, between = undefined) {
    const { file } = this;
    await this.runtime.dispose();
    await between?.(file);
    Object.assign(this.options, changes);
    await this.open(file);
  }

  async stop() {
    await this.runtime.dispose();
    this.server?.stop();
    if (!this.options.home) rmSync(this.home, { recursive: true, force: true });
  }
}
