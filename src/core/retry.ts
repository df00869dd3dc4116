import { setTimeout as sleep } from "node:timers/promises";

export interface Retries {
  /** The seconds to wait after a failure, or undefined to give up with it. `attempt` counts from 1. */
  waitAfter(error: unknown, attempt: number): number | undefined;
  signal?: AbortSignal | undefined;
}

/** No service is waited for longer than this, whatever it asks. */
const LONGEST_WAIT_SECONDS = 120;

/** Calls `work` until it succeeds. An aborted signal ends that with its own reason. */
export async function retry<Result>(work: () => Promise<Result>, { waitAfter, signal }: Retries): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      signal?.throwIfAborted();
      const seconds = waitAfter(error, attempt);
      if (seconds === undefined || seconds > LONGEST_WAIT_SECONDS) throw error;
      await sleep(1000 * seconds, undefined, { signal }).catch(() => signal?.throwIfAborted());
    }
  }
}

/** `Retry-After` is a number of seconds or an HTTP date. */
export function retryAfterSeconds(headers: Headers): number | undefined {
  const value = headers.get("retry-after");
  if (!value) return undefined;
  const seconds = Number.isFinite(Number(value)) ? Number(value) : (Date.parse(value) - Date.now()) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.max(0, seconds);
}
