import type { MessageRenderer, Theme } from "@earendil-works/pi-coding-agent";
import type { Component } from "@earendil-works/pi-tui";
import { decode } from "../events/codec.ts";
import { LEDGER_TYPE } from "../events/names.ts";
import type { SessionEntry } from "../events/pi-types.ts";
import type { LedgerEvent } from "../events/schema.ts";
import type { Settings } from "../host/settings.ts";
import { wordsOf } from "../projections/recall/event-words.ts";
import { textOf } from "../projections/session/messages.ts";
import { growthOf } from "../projections/session/usage.ts";
import { printable } from "../projections/terminal-text.ts";
import { oneLine, shortTokens } from "../projections/text.ts";
import { laidOut, wrap } from "./terminal.ts";

const LINE_CHARS = 200;

/** What the transcript says of an event: one line, and what to add when it is expanded. */
interface Caption {
  line: string;
  more: string;
}

export function captionOf(event: LedgerEvent): Caption {
  const { line, because, hint = "" } = wordsOf(event);
  const growth = growthOf(event);
  const change = growth === 0 ? "" : ` · ${growth < 0 ? "-" : "+"}${shortTokens(Math.abs(growth))} tokens`;
  return { line: line + change, more: because ? `Because ${because}.\n${hint}` : hint };
}

function eventIn(data: unknown): LedgerEvent | undefined {
  const decoded = decode({ type: "custom", customType: LEDGER_TYPE, data } as SessionEntry);
  return decoded && "event" in decoded ? decoded.event : undefined;
}

function captionComponent({ line, more }: Caption, expanded: boolean, theme: Theme): Component {
  return laidOut((width) => [
    ` ${theme.fg("customMessageLabel", "◇")} ${theme.fg("muted", printable(line))}`,
    ...(expanded && more ? wrap(printable(more), width - 4).map((row) => `   ${theme.fg("dim", row)}`) : []),
  ]);
}

export function entryComponent(
  settings: Settings,
  data: unknown,
  expanded: boolean,
  theme: Theme,
): Component | undefined {
  const event = eventIn(data);
  if (!event) return undefined;
  const shows = !wordsOf(event).quiet || (event.type === "note_written" && settings.noteSaveMarkers);
  return shows ? captionComponent(captionOf(event), expanded, theme) : undefined;
}

/** This one always draws: Pi's fallback would print the message's text as it is. */
export const renderMessage: MessageRenderer = (message, { expanded }, theme) => {
  const event = eventIn(message.details);
  const text = textOf(message);
  const line = event && !wordsOf(event).quiet ? captionOf(event).line : oneLine(printable(text), LINE_CHARS);
  return captionComponent({ line, more: text }, expanded, theme);
};
