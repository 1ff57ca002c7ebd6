/** Where a query stands in a text. */
export interface Match {
  offset: number;
  length: number;
}

export type Finder = (text: string) => Match | undefined;

/** A search that sets `anyCase` makes one pass. One that leaves it out tries the exact case, and then any. */
export interface CaseChoice {
  anyCase?: boolean;
}

/** Added to the answer of a search that had to fall back, so that the agent does not take the spelling for exact. */
export const OTHER_CASE = { hint: "Nothing matches in that exact case. These match in another case." };

function escaped(query: string): string {
  return query.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

function byPattern(source: string): Finder {
  // Lowering the text instead would move the offsets: "İ" becomes two characters.
  const pattern = new RegExp(source, "iu");
  return (text) => {
    const found = pattern.exec(text);
    return found ? { offset: found.index, length: found[0].length } : undefined;
  };
}

export function finderOf(query: string, anyCase = false): Finder {
  if (anyCase) return byPattern(escaped(query));
  return (text) => {
    const offset = text.indexOf(query);
    return offset < 0 ? undefined : { offset, length: query.length };
  };
}

/** For a phrase that a person types from memory: any case, any spacing, and either way of writing an accent. */
export function phraseFinder(phrase: string): Finder {
  const spellings = new Set([phrase, phrase.normalize("NFC"), phrase.normalize("NFD")]);
  return byPattern([...spellings].map((each) => each.trim().split(/\s+/).map(escaped).join("\\s+")).join("|"));
}
