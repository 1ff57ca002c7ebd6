import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { FactsOf } from "../host/facts.ts";
import type { Journal } from "../host/journal.ts";
import type { Offers } from "../host/offers.ts";
import type { Report, Rivals } from "../host/ports.ts";
import type { Preferences } from "../host/preferences.ts";
import type { Item } from "../projections/session/transcript.ts";
import type { Store } from "../store/store.ts";

export type CommandName = "ledger" | "notes" | "roles";

/** What the commands and the panel of one loaded extension share. Each function picks what it needs. */
export interface Ui {
  pi: ExtensionAPI;
  journal: Journal;
  preferences: Preferences;
  offers: Offers;
  factsOf: FactsOf;
  rivals: Rivals;
  reports: readonly Report[];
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
