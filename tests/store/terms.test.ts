import * as fc from "fast-check";
import { expect, test } from "vitest";
import { openInMemory } from "../../src/store/connection.ts";
import { addToIndex, searchIndex } from "../../src/store/term-index.ts";

const db = openInMemory();
const session = { id: "s", file: undefined };
const SEEDED = { seed: 5, numRuns: 200 };

function finds(text, query) {
  const mark = { items: 1, checksum: 1 };
  addToIndex(db, session, {
    from: { items: 0, checksum: 0 },
    to: mark,
    documents: [{ position: 0, role: "user", text }],
  });
  return searchIndex(db, session, mark, { text: query, span: [0, 1], offset: 0, limit: 1 }).length === 1;
}

const textOf = (unit) => fc.string({ unit, minLength: 1, maxLength: 12 });
const from = (letters) => textOf(fc.constantFrom(...letters));

test("any text is a valid query, and finds itself", async () => {
  const text = fc.oneof(textOf("binary"), textOf("grapheme"), from("aB1_\"'*(): \u0301\u0000ßİﷺ½ŀ数ー゙ｶﾞ한ำ"));
  await fc.assert(
    fc.property(text, (each) => void expect(finds(`word ${each}`, `${each} word`)).toBe(true)),
    SEEDED,
  );
});

test("case and accents never decide a match", async () => {
  await fc.assert(
    fc.property(from("abCDéÉñsßΣσЖж1 _"), (each) => {
      for (const query of [each.toUpperCase(), each.toLowerCase(), each.normalize("NFD").replace(/\p{M}/gu, "")]) {
        expect(finds(`word ${each}`, `word ${query}`)).toBe(true);
        expect(finds(`word ${query}`, `word ${each}`)).toBe(true);
      }
    }),
    SEEDED,
  );
});

test("any stretch of unspaced text finds it", async () => {
  const piece = from("数据库存储東京都起動サーバをした검색을");
  await fc.assert(
    fc.property(
      piece,
      piece,
      piece,
      (before, query, after) => void expect(finds(before + query + after, query)).toBe(true),
    ),
    SEEDED,
  );
});
