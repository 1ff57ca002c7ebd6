import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { FactsOf } from "../host/facts.ts";
import type { Journal } from "../host/journal.ts";
import type { Offers } from "../host/offers.ts";
import type { Report, Rivals } from "../host/ports.ts";
import type { Preferences } from "../host/preferences.ts";
import type { Originals } from "../projections/recall/originals.ts";
import type { Ledger } from "../projections/session/ledger.ts";
import type { Store } from "../store/store.ts";

export type CommandName = "ledger" | "notes" | "roles";

/** Messages from anywhere on the branch, oldest first. A long list is worked out only as far as it is shown. */
export interface Listing {
  title: string;
  length: number;
  rowAt(
    index: number,
  ): Record<"id" | "time" | "from" | "now" | "preview", string> & { position: number; inContext: boolean };
}

/** The answers that `/ledger` shares with the `pi-ledger` command, as lines of text or as lists. */
export interface Inquiries {
  explain(ledger: Ledger, asked: string): string[];
  search(ledger: Ledger, phrase: string): Listing;
  /** What the last seal, new window or summary left behind. */
  earlier(ledger: Ledger): Listing;
  between(ledger: Ledger, range: Originals): Listing;
  /** Where a message is now, in a word, and its story. */
  fate(ledger: Ledger, position: number): { now: string; lines: string[] };
  savings(
    ctx: ExtensionContext,
    ledger: Ledger,
    since: string,
    watcher: { onProgress(done: number, total: number): void; signal?: AbortSignal },
  ): Promise<string[]>;
  page(ctx: ExtensionContext, path: string): Promise<string[]>;
}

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
  inquiries(): Inquiries;
  showStatus(ctx: ExtensionContext): void;
}

/** A part of something to read. The panel pages through these, and without a TUI they are printed. */
export interface Section {
  heading?: string;
  text: string;
  /** It stands for messages, and names them by id. */
  isRecord?: boolean;
}

export interface Reading {
  title: string;
  sections: Section[];
}
