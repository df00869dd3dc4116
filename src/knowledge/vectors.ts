/** Turns texts into unit vectors, laid end to end. */
export interface Embedder {
  /** Vectors may be compared only when this and `dimensions` are the same. */
  name: string;
  dimensions: number;
  embed(texts: readonly string[]): Promise<Float32Array>;
}

export const bytesOf = (vectors: Float32Array): Buffer =>
  Buffer.from(vectors.buffer, vectors.byteOffset, vectors.byteLength);

/** Copies, because a Buffer need not start on a multiple of four. */
export const floatsOf = (bytes: Uint8Array): Float32Array => new Float32Array(new Uint8Array(bytes).buffer);

export const joinVectors = (parts: readonly Float32Array[]): Float32Array =>
  floatsOf(Buffer.concat(parts.map(bytesOf)));

export function unitVector(vector: ArrayLike<number>): Float32Array {
  const values = Float32Array.from(vector);
  const length = Math.hypot(...values);
  return values.map((value) => value / length);
}

/** Adds the mean of one file's vectors to each of them, so that a short section is also found by its file's subject. */
export function inContext(vectors: Float32Array, dimensions: number): Float32Array {
  const rows = Array.from({ length: vectors.length / dimensions }, (_, row) =>
    vectors.subarray(row * dimensions, (row + 1) * dimensions),
  );
  const mean = new Float32Array(dimensions).map(
    (_, at) => rows.reduce((sum, row) => sum + (row[at] ?? 0), 0) / rows.length,
  );
  return joinVectors(rows.map((row) => unitVector(row.map((value, at) => value + (mean[at] ?? 0)))));
}
