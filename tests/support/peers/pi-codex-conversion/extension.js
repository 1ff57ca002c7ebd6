import { scopeOf } from "./code-mode.js";

const AsyncFunction = (async () => {}).constructor;
const ANY_OBJECT = { type: "object", properties: {} };

/** `exec({ code })` runs a cell until it ends or calls `await pause(until?)`. `wait({ cell_id })` carries it on. */
export default function standIn(pi) {
  const cells = new Map();
  let offer;
  let calls = 0;
  pi.events.on("stand-in:tools", (tools) => {
    offer = tools;
    globalThis.pccStandIn.offer = tools;
  });

  function noteDelivery(details, ctx) {
    if (!details?.protectedOutputs) return;
    if (scopeOf(details) !== ctx.sessionManager.getSessionId()) throw new Error("the output's scope is not bound");
    globalThis.pccStandIn.delivered.push(...details.protectedOutputs);
  }

  function toolsFor(ctx, signal) {
    const offered = offer?.isActive(ctx) ? offer.provider(ctx) : [];
    const entries = offered.map(({ tool, options }) => [
      tool.name,
      async (args) => {
        if (globalThis.pccStandIn.throughPi) {
          const { result, isError } = await ctx.executeTool(tool.name, args);
          if (isError) throw new Error(result.content[0].text);
          return options.resultValue(result);
        }
        const prepared = tool.prepareArguments?.(args) ?? args;
        const result = await tool.execute(`nested-${++calls}`, prepared, signal, undefined, ctx);
        noteDelivery(result.details, ctx);
        return options.resultValue(result);
      },
    ]);
    return { ...Object.fromEntries(entries), exec_command: async () => "ran" };
  }

  async function observe(cellId) {
    const cell = cells.get(cellId);
    cell.paused = Promise.withResolvers();
    cell.resume?.();
    const { value, ...outcome } = await Promise.race([cell.paused.promise, cell.start()]);
    const text = JSON.stringify(value ?? outcome);
    return { content: [{ type: "text", text }], details: { codeMode: true, cellId, ...outcome } };
  }

  const register = (name, execute) =>
    pi.registerTool({ name, label: name, description: "Runs a cell.", parameters: ANY_OBJECT, execute });

  register("exec", (_id, { code }, signal, _onUpdate, ctx) => {
    const cell = {};
    const pause = (until) => {
      cell.paused.resolve({ status: "yielded" });
      return until ?? new Promise((resume) => Object.assign(cell, { resume }));
    };
    cell.start = () => {
      cell.done ??= new AsyncFunction("tools", "pause", code)(toolsFor(ctx, signal), pause).then(
        (value) => ({ status: "result", value }),
        (error) => ({ status: "result", scriptError: error.message }),
      );
      return cell.done;
    };
    cells.set(String(cells.size + 1), cell);
    return observe(String(cells.size));
  });
  register("wait", (_id, { cell_id }) => observe(cell_id));
  pi.on("tool_result", ({ details }, ctx) => noteDelivery(details, ctx));
}
