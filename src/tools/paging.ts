import type { HistoryFilter, HistoryPage } from "../projections/history.ts";

const PAGE_CHARS = 8000;

/** One page from the rows that start at the filter's offset. A row beyond the limit shows that there are more. */
export function pageOf(rows: HistoryPage["items"], { limit, offset = 0 }: HistoryFilter): HistoryPage {
  let chars = 200;
  const end = rows.findIndex((row, index) => {
    chars += JSON.stringify(row).length + 1;
    return index === limit || (index > 0 && chars > PAGE_CHARS);
  });
  return end < 0
    ? { items: rows, truncated: false }
    : { items: rows.slice(0, end), truncated: true, next_offset: offset + end };
}
