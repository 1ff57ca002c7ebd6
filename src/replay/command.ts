/** The command line was wrong, as against the session. */
export class UsageError extends Error {}

export interface Options {
  leaf?: string;
  at?: string;
  html?: string;
  window?: string;
  since?: string;
  requests?: boolean;
  machines?: boolean;
  phrase?: boolean;
  all?: boolean;
  json?: boolean;
}

export interface Report {
  /** What `--json` prints. */
  data: unknown;
  lines(): string[];
  /** Exit with 1. */
  failed?: boolean;
}

export type Run = (positionals: string[], options: Options) => Promise<Report>;
