import type { Runtime } from "../../host/runtime.ts";
import type { Store } from "../../store/store.ts";
import type { Call } from "../../tools/answers.ts";
import type { ContextRouter } from "../context-sharing.mjs";
import type { Pcc } from "../pcc/module.ts";
import type { LiveLinks } from "./links.ts";

/** This session, as one agent among others. */
export interface Peer {
  runtime: Runtime;
  store: Store;
  links: LiveLinks;
  pcc: Pcc;
  router: ContextRouter | undefined;
}

/** One call, from a tool or from another extension. */
export type Caller = Omit<Call, "progress">;
