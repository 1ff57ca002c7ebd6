// Finds text that the user told us to forget, from an event that holds only its length and two hashes.
import { createHash, randomUUID } from "node:crypto";
import type { EventOf } from "../events/schema.ts";

export const MARKER = "[forgotten]";

/** Odd, so that the rolling hash loses nothing modulo 2^32. */
const BASE = 16_777_619;
/** A shorter piece of the text could be anything. */
const MIN_PIECE_CHARS = 8;
/** Where a log, a preview or a quote has been shortened. */
const ELLIPSIS_AFTER = /^\s*\[?…/;
const ELLIPSIS_BEFORE = /…\]?\s*$/;

type Fingerprint = Omit<EventOf<"forgotten">, "type" | "by" | "foundAs">;

function digestOf(salt: string, text: string): string {
  return createHash("sha256").update(salt).update(text).digest("hex");
}

function rollingHash(text: string, length: number): number {
  let hash = 0;
  for (let at = 0; at < length; at++) hash = (Math.imul(hash, BASE) + text.charCodeAt(at)) | 0;
  return hash;
}

export function fingerprintOf(text: string): Fingerprint {
  const salt = randomUUID();
  return { length: text.length, rolling: rollingHash(text, text.length), salt, digest: digestOf(salt, text) };
}

/** The text as it also appears inside JSON, on one line, and with Windows line ends. */
export function spellingsOf(text: string): string[] {
  const lines = text.split(/\r?\n/);
  const plain = [text, lines.join("\n"), lines.join("\r\n"), text.replace(/\s+/g, " ")];
  return [...new Set(plain.flatMap((each) => [each, JSON.stringify(each).slice(1, -1)]))];
}

/** The longest start of `secret` at `at`, and the longest end of it before `at`. */
function lengthFrom(text: string, at: number, secret: string): number {
  let length = 0;
  while (length < secret.length && text[at + length] === secret[length]) length++;
  return length;
}

function lengthUpTo(text: string, at: number, secret: string): number {
  let length = 0;
  while (length < secret.length && text[at - 1 - length] === secret.at(-1 - length)) length++;
  return length;
}

/** A shortened copy keeps the start or the end of the text, next to an ellipsis. */
function withoutPieces(text: string, secret: string): string {
  const [start, end] = [secret.slice(0, MIN_PIECE_CHARS), secret.slice(-MIN_PIECE_CHARS)];
  let rest = text;
  for (let at = rest.indexOf(start); at >= 0; at = rest.indexOf(start, at + 1)) {
    const stop = at + lengthFrom(rest, at, secret);
    if (ELLIPSIS_AFTER.test(rest.slice(stop, stop + 4))) rest = rest.slice(0, at) + MARKER + rest.slice(stop);
  }
  for (let at = rest.indexOf(end); at >= 0; at = rest.indexOf(end, at + 1)) {
    const stop = at + end.length;
    const from = stop - lengthUpTo(rest, stop, secret);
    if (ELLIPSIS_BEFORE.test(rest.slice(Math.max(0, from - 4), from)))
      rest = rest.slice(0, from) + MARKER + rest.slice(stop);
  }
  return rest;
}

export class Secret {
  readonly #fingerprint: Fingerprint;
  /** What the first character of the hashed text is multiplied by, so that it can be taken out as the search moves on. */
  readonly #oldestWeight: number;
  /** Known from the first match on, in memory only. The engine's own search is then far quicker than the hash. */
  #spellings: string[] | undefined;

  constructor(fingerprint: Fingerprint) {
    this.#fingerprint = fingerprint;
    let weight = 1;
    for (let count = 0; count < fingerprint.length; count++) weight = Math.imul(weight, BASE);
    this.#oldestWeight = weight;
  }

  get isKnown(): boolean {
    return this.#spellings !== undefined;
  }

  remove(text: string): string {
    this.#spellings ??= this.#search(text);
    if (!this.#spellings) return text;
    let rest = text;
    for (const spelling of this.#spellings) rest = rest.replaceAll(spelling, MARKER);
    return rest.includes("…") ? this.#spellings.reduce(withoutPieces, rest) : rest;
  }

  #search(text: string): string[] | undefined {
    const { length, rolling, salt, digest } = this.#fingerprint;
    if (text.length < length) return undefined;
    const weight = this.#oldestWeight;
    let hash = rollingHash(text, length);
    for (let at = 0; at + length <= text.length; at++) {
      if (hash === rolling && digestOf(salt, text.slice(at, at + length)) === digest)
        return spellingsOf(text.slice(at, at + length));
      hash = (Math.imul(hash, BASE) + text.charCodeAt(at + length) - Math.imul(text.charCodeAt(at), weight)) | 0;
    }
    return undefined;
  }
}
