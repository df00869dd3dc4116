import { setTimeout as sleep } from "node:timers/promises";
import { FoldwiseError } from "../run/errors.js";

/** A failure that may pass: 429, 5xx, a lost connection. It is still a message for the user if it lasts. */
export class PassingFault extends FoldwiseError {
  readonly retryAfterMs: number | undefined;

  constructor(code: string, details: { problem: string; remedy: string; retryAfterMs?: number | undefined }) {
    super(code, { ...details, exitCode: 1 });
    this.retryAfterMs = details.retryAfterMs;
  }
}

export interface Patience {
  attempts: number;
  /** The first pause. Each later one is twice as long. */
  pauseMs: number;
  /** How long Kaggle may stay silent. */
  timeoutMs: number;
}

export const DEFAULT_PATIENCE: Patience = { attempts: 6, pauseMs: 500, timeoutMs: 60_000 };
const LONGEST_PAUSE_MS = 120_000;

export async function retrying<T>(
  { attempts, pauseMs }: Patience,
  signal: AbortSignal | undefined,
  work: () => Promise<T>,
  mayRepeat: (fault: PassingFault) => boolean = () => true,
): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      signal?.throwIfAborted();
      if (!(error instanceof PassingFault) || !mayRepeat(error) || attempt >= attempts) throw error;
      const wait = error.retryAfterMs ?? pauseMs * 2 ** (attempt - 1);
      if (wait > LONGEST_PAUSE_MS) throw error;
      await sleep(wait, undefined, { signal });
    }
  }
}

/** Runs requests under a signal that also fires once `heard` has not been called for the time limit. */
export async function untilSilent<T>(
  { timeoutMs }: Patience,
  signal: AbortSignal | undefined,
  work: (stop: AbortSignal, heard: () => void) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const silence = setTimeout(() => controller.abort(), timeoutMs);
  try {
    return await work(AbortSignal.any([controller.signal, ...(signal ? [signal] : [])]), () => silence.refresh());
  } finally {
    clearTimeout(silence);
    // Frees the connection of any reply that was left unread.
    controller.abort();
  }
}

/** `Retry-After` is a number of seconds or an HTTP date. */
export function retryAfterMs(response: Response): number | undefined {
  const header = response.headers.get("retry-after");
  if (!header) return undefined;
  const wait = Number.isFinite(Number(header)) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(wait) ? undefined : Math.max(0, wait);
}

/** Why a connection failed, as a code: the messages of fetch can quote a signed URL. */
export function connectionProblem(error: unknown): string {
  if (!(error instanceof Error)) return "no reply";
  if (error.name === "AbortError") return "timed out";
  const { cause } = error;
  return cause instanceof Error && "code" in cause ? String(cause.code) : "no reply";
}
