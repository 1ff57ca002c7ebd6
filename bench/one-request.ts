// Loaded into a timed `pi` process: answers its one request, and reports the process's peak memory.
import { writeSync } from "node:fs";
import { registerScriptedModel } from "../tests/support/scripted-model.ts";

export default function oneRequest(pi) {
  registerScriptedModel(pi, [{ id: "m1", contextWindow: 1_000_000 }], () => "ok");
  process.on("exit", () => writeSync(3, String(process.resourceUsage().maxRSS)));
}
