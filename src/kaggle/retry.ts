import { FoldwiseError } from "../core/errors.js";
import { retry } from "../core/retry.js";

/** A failure that may pass: 429, 5xx, a lost connection. It is still a message for the user if it lasts. */
export class PassingFault extends FoldwiseError {
  readonly retryAfterSeconds: number | undefined;

  constructor(code: string, details: { problem: string; remedy: string; retryAfterSeconds?: number | undefined }) {
    super(code, { ...details, exitCode: 1 });
    this.retryAfterSeconds = details.retryAfterSeconds;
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

export function retrying<T>(
  { attempts, pauseMs }: Patience,
  signal: AbortSignal | undefined,
  work: () => Promise<T>,
  mayRepeat: (fault: PassingFault) => boolean = () => true,
): Promise<T> {
  const waitAfter = (error: unknown, attempt: number) =>
    error instanceof PassingFault && mayRepeat(error) && attempt < attempts
      ? (error.retryAfterSeconds ?? (pauseMs * 2 ** (attempt - 1)) / 1000)
      : undefined;
  return retry(work, { waitAfter, signal });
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

/** Why a connection failed, as a code: the messages of fetch can quote a signed URL. */
export function connectionProblem(error: unknown): string {
  if (!(error instanceof Error)) return "no reply";
  if (error.name === "AbortError") return "timed out";
  const { cause } = error;
  return cause instanceof Error && "code" in cause ? String(cause.code) : "no reply";
}
