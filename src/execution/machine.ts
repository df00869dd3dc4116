import { existsSync, readFileSync } from "node:fs";
import { availableParallelism, freemem, totalmem } from "node:os";
import { clamp } from "es-toolkit/math";

const CPU_QUOTA = "/sys/fs/cgroup/cpu.max";
/** What Node takes, and what a worker takes with its libraries and its cache but no data. */
const PROCESS_BYTES = 400 * 2 ** 20;
/** A worker holds the whole table, and about half as much again in features. */
const HELD_BYTES_PER_CELL = 12;
/** A fit's own: the encoded matrix, the library's copies of it, and its bins. */
const FITTED_BYTES_PER_CELL = 16;

/** The machine's cores, or a container's share of them. */
export function usableCores(): number {
  const [quota, period] = existsSync(CPU_QUOTA) ? readFileSync(CPU_QUOTA, "utf8").split(" ").map(Number) : [];
  return Math.min(availableParallelism(), Math.ceil(Number(quota) / Number(period)) || Infinity);
}

/** Free bytes, within a container's limit. macOS calls almost nothing free, since it counts its caches as used. */
export function usableMemory(): number {
  return Math.min(process.platform === "linux" ? freemem() : totalmem() / 2, process.constrainedMemory() || Infinity);
}

export interface Capacity {
  workers: number;
  /** The most cells that each of them can fit a model on. */
  cellsPerFit: number;
}

/** Fewer workers come before smaller samples, and a user's own number of workers before both. */
export function capacityFor(cells: number, machine: { bytes: number; cores: number }, wanted?: number): Capacity {
  const room = machine.bytes - PROCESS_BYTES;
  const held = PROCESS_BYTES + cells * HELD_BYTES_PER_CELL;
  const workers = wanted ?? clamp(Math.floor(room / (held + cells * FITTED_BYTES_PER_CELL)), 1, machine.cores);
  return { workers, cellsPerFit: Math.max(0, room / workers - held) / FITTED_BYTES_PER_CELL };
}
