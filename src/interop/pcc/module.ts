import type { AgentToolResult, ExtensionAPI, ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { messageOf, oneLine } from "../../projections/text.ts";

const SPECIFIER = "@howaboua/pi-codex-conversion/code-mode";

type Eventually<Value> = Value | Promise<Value>;

export interface CodeModeApi {
  registerCodeModeExtensionTools(
    pi: ExtensionAPI,
    provider: (ctx?: ExtensionContext) => unknown[],
    options: { isActive(ctx?: ExtensionContext): boolean },
  ): { refresh(): void; unregister(): void };
  adaptToolForCodeMode(
    tool: ToolDefinition,
    options: {
      discovery: "help";
      usage: string;
      deferLoading: true;
      opaqueResult: boolean;
      resultValue(result: AgentToolResult<unknown>): unknown;
    },
  ): unknown;
}

export interface DeliveryApi {
  canDeliverProtectedOutput(pi: ExtensionAPI, ctx: ExtensionContext): Eventually<boolean>;
  resolveActiveCodexProvider(
    ctx: ExtensionContext,
  ): Eventually<{ baseUrl: string; accountId: string; headers: Headers | Record<string, string> } | undefined>;
  resolveProtectedOutputScope(ctx: ExtensionContext): unknown;
  bindProtectedOutputScope(details: object, scope: unknown): object | undefined;
}

function offering<Api>(module: Record<string, unknown>, names: readonly (keyof Api & string)[]): Api | undefined {
  return names.every((name) => typeof module[name] === "function") ? (module as Api) : undefined;
}

/** What an installed Pi Codex Conversion offers. Older releases lack one part or both. */
export class Pcc {
  codeMode: CodeModeApi | undefined;
  delivery: DeliveryApi | undefined;
  /** Why its module did not load. */
  problem: string | undefined;
  #loading: Promise<void> | undefined;

  get seen(): boolean {
    return this.#loading !== undefined;
  }

  /** Loads the module once, as `importer` would find it. Never rejects. */
  load(importer: string): Promise<void> {
    this.#loading ??= this.#import(importer).catch((error) => {
      this.problem = oneLine(messageOf(error), 200);
    });
    return this.#loading;
  }

  async #import(importer: string): Promise<void> {
    const module = await import(import.meta.resolve(SPECIFIER, importer));
    this.codeMode = offering<CodeModeApi>(module, ["registerCodeModeExtensionTools", "adaptToolForCodeMode"]);
    this.delivery = offering<DeliveryApi>(module, [
      "canDeliverProtectedOutput",
      "resolveActiveCodexProvider",
      "resolveProtectedOutputScope",
      "bindProtectedOutputScope",
    ]);
  }
}
