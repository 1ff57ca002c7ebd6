import type { MessageRenderer, Theme } from "@earendil-works/pi-coding-agent";
import type { Component } from "@earendil-works/pi-tui";
import { decode } from "../events/codec.ts";
import { LEDGER_TYPE } from "../events/names.ts";
import type { SessionEntry } from "../events/pi-types.ts";
import type { LedgerEvent } from "../events/schema.ts";
import type { Settings } from "../host/settings.ts";
import { textOf } from "../projections/session/messages.ts";
import { oneLine } from "../projections/text.ts";
import { type Caption, captionOf } from "./captions.ts";
import { laidOut, printable, wrap } from "./terminal.ts";

const LINE_CHARS = 200;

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

function saveMarker(event: LedgerEvent): Caption | undefined {
  if (event.type !== "note_written") return undefined;
  const what = event.foreign ? "Note saved by another agent" : "Checkpoint saved";
  return { line: `${what}: ${oneLine(event.path, LINE_CHARS)}`, more: "/ledger notes shows the notes." };
}

export function entryComponent(
  settings: Settings,
  data: unknown,
  expanded: boolean,
  theme: Theme,
): Component | undefined {
  const event = eventIn(data);
  const caption = event && (captionOf(event) ?? (settings.noteSaveMarkers ? saveMarker(event) : undefined));
  return caption && captionComponent(caption, expanded, theme);
}

/** This one always draws: Pi's fallback would print the message's text as it is. */
export const renderMessage: MessageRenderer = (message, { expanded }, theme) => {
  const event = eventIn(message.details);
  const text = textOf(message);
  const line = (event && captionOf(event)?.line) ?? oneLine(printable(text), LINE_CHARS);
  return captionComponent({ line, more: text }, expanded, theme);
};
