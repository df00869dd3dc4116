import { FoldwiseError } from "../core/errors.js";
import { openKaggle } from "./client.js";
import type { KaggleOptions } from "./connection.js";

export interface KaggleCheck {
  /** "missing" is no fault for someone who solves only local folders. */
  status: "ok" | "missing" | "failed";
  detail: string;
}

/** One request with no retry, to see whether Kaggle accepts the credentials. */
export async function checkKaggle(options: KaggleOptions & { signal?: AbortSignal | undefined }): Promise<KaggleCheck> {
  try {
    const client = openKaggle({ ...options, patience: { attempts: 1, timeoutMs: 10_000 } });
    await client.getCompetition("titanic", options.signal).catch((error) => {
      // Wrong credentials are refused before the name is looked up.
      if (!(error instanceof FoldwiseError && error.code === "KAGGLE_UNKNOWN_COMPETITION")) throw error;
    });
    const { origin, credentialSource } = client.connection;
    return { status: "ok", detail: `${origin} accepts the credentials from ${credentialSource}.` };
  } catch (error) {
    if (!(error instanceof FoldwiseError)) throw error;
    return { status: error.code === "KAGGLE_CREDENTIALS_MISSING" ? "missing" : "failed", detail: error.message };
  }
}
