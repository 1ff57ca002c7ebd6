// Turns text and queries into the same terms. Runs in the worker. A change here needs a new TERMS_VERSION.

/** Scripts in which spaces do not mark off words; Korean joins its particles to them. */
const UNSPACED = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"]
  .map((script) => `\\p{Script=${script}}`)
  .join("")
  .concat("ーｰﾞﾟ");
/** Bounded, because a pasted blob can be one run of megabytes. */
const RUNS = new RegExp(
  `([[[${UNSPACED}]&&[\\p{L}\\p{N}]]][[${UNSPACED}\\p{M}]&&[\\p{L}\\p{N}\\p{M}]]{0,999})|[[\\p{L}\\p{N}\\p{M}]--[${UNSPACED}]]{1,1000}`,
  "gv",
);
/** Between the words of `parseHTTPReply`, but not inside the plural `URLs`. */
const HUMPS = /(?=\p{Lu})(?:(?<=[\p{Ll}\p{N}]\p{M}*)|(?<=\p{Lu}\p{M}*)(?=.\p{M}*\p{Ll})(?!.s(?!\p{Ll})))/u;
const PLAIN_WORD = /^[A-Z]?[a-z0-9]*$/;
/** Other marks, such as Indic vowels and Japanese voicing, make a different letter. */
const ACCENTS = /[\u0300-\u036f]|[\u0591-\u05c7]|[\u064b-\u065f]|\p{Variation_Selector}/gu;
/** Letters that Unicode does not take apart. */
const BASE_LETTERS: Record<string, string> = { ø: "o", ł: "l", đ: "d", ħ: "h", æ: "ae", œ: "oe", ς: "σ", ß: "ss" };
const ODD_LETTERS = new RegExp(`[${Object.keys(BASE_LETTERS).join("")}]`, "g");
/** Query words this close together fit in one excerpt. */
const NEAR_CHARS = 200;

const segmenter = new Intl.Segmenter("en", { granularity: "word" });

/** A word matches where its whole does, or else all its parts: `fooBar` finds both `foobar` and `foo_bar`. */
export interface Word {
  whole: string;
  parts: string[];
}

export interface Span {
  offset: number;
  length: number;
}

function fold(word: string): string {
  if (/^\w*$/.test(word)) return word.toLowerCase();
  const bare = word.normalize("NFKD").replace(ACCENTS, "").toUpperCase().toLowerCase();
  return bare.replace(ODD_LETTERS, (letter) => BASE_LETTERS[letter] ?? letter).normalize("NFC");
}

function pairsOf(pieces: Iterable<string>): string[] {
  const all = [...pieces];
  return all.slice(1).map((piece, index) => all[index] + piece);
}

function wordsOfRun([run, unspaced]: RegExpExecArray): Word[] {
  if (unspaced) {
    return Array.from(segmenter.segment(fold(run)), ({ segment }) => {
      const pairs = pairsOf(segment);
      return { whole: segment, parts: pairs.length > 1 ? pairs : [] };
    });
  }
  const whole = fold(run);
  const parts = run.split(HUMPS).map(fold).filter(Boolean);
  return whole ? [{ whole, parts: parts.length > 1 ? parts : [] }] : [];
}

function termsOfRun(match: RegExpExecArray): string[] {
  const [run, unspaced] = match;
  if (PLAIN_WORD.test(run)) return [run.toLowerCase()];
  const words = wordsOfRun(match);
  // With the pairs, `username` finds `getUserName` as `userName` does.
  if (!unspaced)
    return words.flatMap(({ whole, parts }) => [whole, ...parts, ...(parts.length > 2 ? pairsOf(parts) : [])]);
  // The segmenter splits a word differently in a sentence than alone, so each character and each pair is a term too.
  const folded = fold(run);
  return [...folded, ...pairsOf(folded), ...words.filter(({ parts }) => parts.length > 0).map(({ whole }) => whole)];
}

/** Sorted, so that the index cannot give the text back. */
export function termsOf(text: string): string[] {
  const terms: string[] = [];
  for (const match of text.matchAll(RUNS)) terms.push(...termsOfRun(match));
  return terms.sort();
}

export function queryWords(query: string): Word[] {
  const words = [...query.matchAll(RUNS)].flatMap(wordsOfRun);
  return [...new Map(words.map((word) => [word.whole, word])).values()];
}

function* occurrences(text: string, wanted: ReadonlySet<string>): Generator<[term: string, offset: number]> {
  for (const match of text.matchAll(RUNS)) {
    const [run, unspaced] = match;
    for (const term of termsOfRun(match)) {
      if (wanted.has(term)) yield [term, match.index + (unspaced ? Math.max(0, run.indexOf(term)) : 0)];
    }
  }
}

/** The first stretch of the text in which the most of the query stands close together. */
export function locate(text: string, words: readonly Word[]): Span {
  const near = new Map<string, number>();
  const share = ({ whole, parts }: Word): number =>
    near.has(whole) ? 1 : parts.filter((part) => near.has(part)).length / (parts.length || 1);
  let best: Span = { offset: 0, length: 0 };
  let bestScore = 0;
  for (const [term, offset] of occurrences(text, new Set(words.flatMap(({ whole, parts }) => [whole, ...parts])))) {
    for (const [other, at] of near) if (Math.abs(offset - at) > NEAR_CHARS) near.delete(other);
    near.set(term, offset);
    const score = words.reduce((total, word) => total + share(word), 0);
    if (score <= bestScore) continue;
    const start = Math.min(...near.values());
    best = { offset: start, length: Math.min(NEAR_CHARS, Math.max(...near.values()) + term.length - start) };
    bestScore = score;
    if (score === words.length) break;
  }
  return best;
}
