import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isRefusal } from "../decisions/facts.ts";
import { textToForget } from "../decisions/forget.ts";
import { count, messageOf } from "../projections/text.ts";
import { withTexts } from "../store/forgetting.ts";
import { fingerprintOf, MARKER, spellingsOf } from "../store/secrets.ts";
import type { Outcome } from "./actions.ts";
import type { Ui } from "./ui.ts";

const YES = /^--yes(\s+|$)/;
const OUT_OF_REACH =
  "It cannot reach Pi's own session file, screen and exports, or what a provider has already received. If this is a key or a password, change it.";

/** The spelling at each place, on every branch of the file. */
function placesOf(ctx: ExtensionContext, text: string): string[] {
  const spellings = spellingsOf(text);
  const places: string[] = [];
  withTexts(ctx.sessionManager.getEntries(), (each) => {
    for (const spelling of spellings)
      for (let at = each.indexOf(spelling); at >= 0; at = each.indexOf(spelling, at + spelling.length))
        places.push(spelling);
    return each;
  });
  return places;
}

/** Gives what is wrong, if anything is. */
function cleanDatabase({ store }: Pick<Ui, "store">, text: string): Promise<string | undefined> {
  return store()
    .forget(spellingsOf(text))
    .then(
      () => undefined,
      (error) => `But the database may still hold it: ${messageOf(error)}. Run this command again.`,
    );
}

/** No answer quotes the text. With no argument it comes from a dialog, and so stays out of the editor's history. */
export async function forgetCommand(
  ui: Pick<Ui, "journal" | "store" | "showStatus">,
  ctx: ExtensionContext,
  argument: string,
): Promise<Outcome> {
  const confirmed = YES.test(argument);
  const given = argument.replace(YES, "");
  const typed = given || (ctx.hasUI ? await ctx.ui.input("Text to forget", "the exact text, such as a key") : "");
  if (typed === undefined) return { ok: true, text: "Nothing was forgotten." };
  const chosen = textToForget(typed, MARKER);
  if (isRefusal(chosen)) return { ok: false, text: chosen.message };
  const { text } = chosen;

  if (ui.journal.read(ctx).forgetting.scrub(text) === MARKER) {
    const fault = await cleanDatabase(ui, text);
    return { ok: !fault, text: `That text is already forgotten. ${fault ?? OUT_OF_REACH}` };
  }
  const found = placesOf(ctx, text);
  if (found.length === 0)
    return {
      ok: false,
      text: "Nothing changed: that text is nowhere in this session. It must match exactly, in case too.",
    };
  const places = count(found.length, "place");
  if (!confirmed && !ctx.hasUI)
    return { ok: false, text: `Nothing changed: it matches ${places}. To confirm, run /ledger forget --yes TEXT.` };
  const effect = `The model, notes and history get ${MARKER} instead, on every branch. This cannot be undone.`;
  if (!confirmed && !(await ctx.ui.confirm(`Forget this text in ${places}?`, effect)))
    return { ok: true, text: "Nothing was forgotten." };

  // The hashes find only the spelling that they were taken of, and the others follow from that one.
  const foundAs = found.includes(text) ? undefined : [...new Set(found)].map(fingerprintOf);
  ui.journal.append(ctx, { type: "forgotten", by: "user", ...fingerprintOf(text), foundAs });
  ui.showStatus(ctx);
  const fault = await cleanDatabase(ui, text);
  const done = `Forgotten in ${places}: from now on this package sends, shows and stores ${MARKER} instead.`;
  return { ok: !fault, text: [done, fault, OUT_OF_REACH].filter(Boolean).join("\n") };
}
