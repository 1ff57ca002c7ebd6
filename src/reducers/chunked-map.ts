import { immerable } from "immer";

const CHUNK_SIZE = 1000;

/** A map that grows with the session. Immer copies the whole of a `Map` to add one key, and of this only the last chunk. */
export class ChunkedMap<Value> {
  readonly [immerable] = true;
  /** Where several have a key, the last one counts. */
  readonly chunks: Map<string, Value>[] = [];

  get(key: string): Value | undefined {
    return this.chunks.findLast((chunk) => chunk.has(key))?.get(key);
  }

  has(key: string): boolean {
    return this.get(key) !== undefined;
  }

  setAll(keys: readonly string[], value: Value): void {
    if ((this.chunks.at(-1)?.size ?? CHUNK_SIZE) >= CHUNK_SIZE) this.chunks.push(new Map());
    const last = this.chunks.at(-1);
    for (const key of keys) last?.set(key, value);
  }

  delete(key: string): void {
    for (const chunk of this.chunks) chunk.delete(key);
  }
}
