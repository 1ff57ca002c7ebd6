import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { EXEC, NOTES } from "../../events/names.ts";
import { messageOf } from "../../projections/text.ts";
import type { ToolCalls } from "../../tools/calls.ts";
import { historyTool, notesTool } from "../../tools/declarations.ts";
import type { Peer } from "../sharing/peer.ts";
import { Cells } from "./cells.ts";
import type { CodeModeApi } from "./module.ts";

export type ServesToScripts = (ctx: ExtensionContext, tool: string) => boolean;

/** Loads PCC's module as `importer` would find it, and joins its Code Mode if it has one. Never rejects. */
export async function joinCodeMode(
  peer: Peer,
  calls: ToolCalls,
  importer: string,
  ctx: ExtensionContext,
): Promise<ServesToScripts | undefined> {
  const { pcc } = peer;
  await pcc.load(importer);
  try {
    return pcc.codeMode && offerToCodeMode(peer, calls, pcc.codeMode, ctx);
  } catch (error) {
    pcc.codeMode = undefined;
    pcc.problem = messageOf(error);
    return undefined;
  }
}

/** Offers `notes` and `history` to the cells of PCC's Code Mode and Notebook. */
function offerToCodeMode(
  { pi, journal, preferences, offers }: Peer,
  calls: ToolCalls,
  api: CodeModeApi,
  current: ExtensionContext,
): ServesToScripts {
  const cells = new Cells(pi, journal);
  const adapted = [notesTool(calls, preferences.settings), historyTool(calls, preferences.settings)].map((tool) => ({
    name: tool.name,
    forCells: api.adaptToolForCodeMode(cells.watched(tool), {
      discovery: "help",
      usage: `await tools.${tool.name}({ action: "help" })`,
      deferLoading: true,
      opaqueResult: tool.name === NOTES,
      resultValue: (result) => result.structuredContent,
    }),
  }));
  // A tool that the command line leaves out is not registered at all.
  const registered = adapted.filter(({ name }) => pi.getAllTools().some((tool) => tool.name === name));
  const offered = (ctx: ExtensionContext): typeof adapted =>
    registered.filter(({ name }) => !journal.read(ctx).state.toolsOff.includes(name));
  const isActive = (ctx = current): boolean => offers.allowsNotes(ctx.model);

  const provider = (ctx = current): unknown[] => offered(ctx).map((tool) => tool.forCells);
  const registration = api.registerCodeModeExtensionTools(pi, provider, { isActive });
  cells.register();

  const offer = (ctx: ExtensionContext): string => (isActive(ctx) ? offered(ctx).map(({ name }) => name) : []).join();
  let announced = offer(current);
  const refresh = (ctx: ExtensionContext): void => {
    if (offer(ctx) === announced) return;
    announced = offer(ctx);
    registration.refresh();
  };
  preferences.onReload(refresh);
  pi.on("model_select", (_event, ctx) => refresh(ctx));
  pi.on("session_shutdown", () => registration.unregister());
  return (ctx, tool) => pi.getActiveTools().includes(EXEC) && offered(ctx).some(({ name }) => name === tool);
}
