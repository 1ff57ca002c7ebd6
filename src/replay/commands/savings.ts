import type { Run } from "../command.ts";
import { savingsLines, savingsReport, sinceOf } from "../cost/savings-report.ts";
import { allSessionFiles, sessionFilesIn } from "../find.ts";
import { progress, warn } from "../terminal.ts";

export const run: Run = async (paths, { since }) => {
  const sinceMs = since === undefined ? undefined : sinceOf(since);
  const files = paths.length > 0 ? sessionFilesIn(paths) : allSessionFiles(process.cwd());
  const report = await savingsReport(files, sinceMs, { onProgress: progress("sessions") });
  const [first] = report.skipped;
  if (first && report.skipped.length === files.length) throw new Error(first.problem);
  for (const { problem } of report.skipped) warn(`skipped: ${problem}`);
  for (const file of report.damaged) warn(`${file} has a damaged line, which is not counted. See pi-ledger check.`);
  return { data: report, lines: () => savingsLines(report) };
};
