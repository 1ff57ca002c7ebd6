// A second extension: a tool that prints what it is told to, and what certain prompts ask for.
import { createHash } from "node:crypto";

export default function probe(pi) {
  // Saves a rule as pi-context-manager would, for every message before the request that asks for it.
  pi.on("context", ({ messages }) => {
    const at = messages.findIndex(({ content }) => JSON.stringify(content ?? "").includes("hide the old way"));
    const hash = (message) => createHash("sha256").update(JSON.stringify(message)).digest("hex").slice(0, 32);
    if (at > 0)
      pi.appendEntry("pi-context-manager-state", {
        hidden: messages.slice(0, at).map(hash),
        removed: [],
        summaries: [],
      });
  });
  pi.registerTool({
    name: "emit",
    label: "emit",
    description: "Prints text.",
    loadMode: "essential",
    parameters: {
      type: "object",
      properties: { tag: { type: "string" }, tokens: { type: "number" }, terminate: { type: "boolean" } },
    },
    async execute(_id, { tag, tokens = 0, terminate }) {
      return {
        content: [{ type: "text", text: `${tag}\n${"pad pad pad pad\n".repeat(tokens / 4)}` }],
        details: {},
        terminate,
      };
    },
  });
  // The pause parts the live message's time from its entry's, as a busy machine would.
  pi.on("message_end", ({ message }) =>
    message.role === "custom" ? new Promise((done) => setTimeout(done, 5)) : undefined,
  );
  pi.on("before_agent_start", ({ prompt }) =>
    prompt.includes("with a remark")
      ? { message: { customType: "probe", content: "REMARK", display: true } }
      : undefined,
  );
}
