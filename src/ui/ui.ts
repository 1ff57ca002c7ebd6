import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Runtime } from "../host/runtime.ts";
import type { Item } from "../projections/session/transcript.ts";
import type { Store } from "../store/store.ts";

/** What the commands and the panel of one loaded extension share. */
export interface Ui {
  runtime: Runtime;
  store(): Store;
  showStatus(ctx: ExtensionContext): void;
  /** The messages as they were numbered when the user last saw them. */
  listed?: { sessionId: string; items: readonly Item[] };
}

/** A part of something to read. The panel pages through these, and without a TUI they are printed. */
export interface Section {
  heading?: string;
  text: string;
}

export interface Reading {
  title: string;
  sections: Section[];
}
