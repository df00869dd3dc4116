import { createHash } from "node:crypto";
import { readFile, stat } from "node:fs/promises";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { FoldwiseError, messageOf } from "../core/errors.js";
import type { KaggleClient, Submission } from "./client.js";
import { findPlace } from "./leaderboard.js";
import { exclusively, readRecord, writeRecord } from "./records.js";
import { closed, codeOnly, limitSpent } from "./refusals.js";
import { PassingFault } from "./retry.js";
import { competitionUrl } from "./slug.js";
import { type SubmissionFile, uploadFile } from "./upload.js";

export interface SubmitOptions {
  /** Remembers what was sent, across processes. Keep one for each run. */
  recordFile: string;
  description?: string | undefined;
  higherIsBetter?: boolean | undefined;
  /** How long to wait for the score before answering "pending". */
  waitMs?: number | undefined;
  onProgress?: ((line: string) => void) | undefined;
  signal?: AbortSignal | undefined;
}

export interface SubmitResult {
  ref: number;
  status: "complete" | "pending";
  /** Kaggle already had this very file, so nothing was sent. */
  reused: boolean;
  publicScore?: number | undefined;
  place?: number | undefined;
  teams?: number | undefined;
}

const recordSchema = z.object({
  formatVersion: z.literal(1),
  /** An entry with no `ref` is a request whose outcome we never learned. */
  sent: z.array(z.object({ origin: z.string(), slug: z.string(), sha256: z.string(), ref: z.number().optional() })),
});

const DEFAULT_WAIT_MS = 10 * 60_000;
const MOST_SUBMISSIONS_SEARCHED = 400;
const SENDS = 3;
const LOOKS_PER_SEND = 4;

/** Submits a file unless Kaggle already has it, and waits for its public score. */
export async function submitFile(
  client: KaggleClient,
  slug: string,
  path: string,
  options: SubmitOptions,
): Promise<SubmitResult> {
  const { recordFile, higherIsBetter, signal } = options;
  const file = await readSubmission(path);
  const sent = await exclusively(recordFile, signal, () => sendOnce(client, slug, file, options));

  options.onProgress?.(`Waiting for Kaggle to score submission ${sent.ref}`);
  const submission = await awaitScore(client, slug, sent.ref, options);
  if (submission?.status === "error") {
    const reason = client.connection.redact(submission.errorDescription) || "no reason was given";
    throw new FoldwiseError("KAGGLE_SUBMISSION_REJECTED", {
      problem: `Kaggle could not score ${path} (submission ${sent.ref}): ${reason.replace(/\.$/, "")}.`,
      remedy: "Compare the file with the sample submission. `foldwise submit RUN` sends it again.",
      exitCode: 1,
    });
  }
  if (submission?.status !== "complete") return { ...sent, status: "pending" };

  const { publicScore: score, teamName } = submission;
  if (score === undefined) return { ...sent, status: "complete" };
  const place = await findPlace(client, slug, { score, teamName, higherIsBetter }, signal).catch(
    warnOnly(client, "The place on the leaderboard is unknown."),
  );
  return { ...sent, status: "complete", publicScore: score, ...place };
}

async function readSubmission(path: string): Promise<SubmissionFile> {
  try {
    const bytes = await readFile(path);
    if (bytes.length === 0) throw new Error("it is empty");
    return { name: basename(path), bytes, modified: (await stat(path)).mtime };
  } catch (error) {
    throw new FoldwiseError("KAGGLE_NO_SUBMISSION_FILE", {
      problem: `${path} cannot be submitted: ${messageOf(error)}.`,
      remedy: "Finish the run with `foldwise resume RUN` first.",
    });
  }
}

/**
 * CreateSubmission has no idempotency key. So the description carries the file's digest, the intent is saved before
 * the request, and Kaggle's list is searched for that digest before any request is made or repeated.
 */
async function sendOnce(
  client: KaggleClient,
  slug: string,
  file: SubmissionFile,
  { recordFile, description = "Foldwise", onProgress, signal }: SubmitOptions,
): Promise<{ ref: number; reused: boolean }> {
  const { origin, patience } = client.connection;
  const sha256 = createHash("sha256").update(file.bytes).digest("hex");
  const tag = `[foldwise ${sha256.slice(0, 16)}]`;
  const history = (await readRecord(recordFile, recordSchema))?.sent ?? [];
  const earlier = history.find((each) => each.origin === origin && each.slug === slug && each.sha256 === sha256);
  const isSent = earlier?.ref !== undefined;
  const hasFailed = async (ref: number) =>
    (await client.getSubmission(slug, ref, signal).catch(ignoreRefusal))?.status === "error";
  if (earlier?.ref !== undefined && !(await hasFailed(earlier.ref))) return { ref: earlier.ref, reused: true };

  const save = (ref?: number) => {
    const sent = [...history.filter((each) => each !== earlier), { origin, slug, sha256, ref }];
    return writeRecord(recordFile, { formatVersion: 1, sent });
  };
  // One that had ended in ERROR before anything is sent here used none of the allowance, and does not count.
  const failed = new Set([earlier?.ref]);
  let isSending = false;
  const look = async (): Promise<number | undefined> => {
    for await (const { ref, description, status } of client.listSubmissions(slug, MOST_SUBMISSIONS_SEARCHED, signal)) {
      if (status === "error" && !isSending) failed.add(ref);
      if (description.includes(tag) && !failed.has(ref)) return ref;
    }
    return undefined;
  };
  // A submission may take a moment to be listed. While the list cannot be read, nothing is sent.
  const lookPatiently = async (): Promise<number | undefined> => {
    for (let looks = 0; looks < LOOKS_PER_SEND; looks++) {
      await sleep(patience.pauseMs * 2 ** (looks + 1), undefined, { signal });
      const ref = await look().catch((error) => {
        throw error instanceof FoldwiseError ? unconfirmed(slug, error) : error;
      });
      if (ref !== undefined) return ref;
    }
    return undefined;
  };

  const competition = await client.getCompetition(slug, signal);
  const known = earlier && !isSent ? await lookPatiently() : await look().catch(ignoreRefusal);
  if (known !== undefined) {
    await save(known);
    return { ref: known, reused: true };
  }
  if (competition.isKernelsSubmissionsOnly) throw codeOnly(slug);
  if (competition.submissionsDisabled) throw closed(slug);
  const limits = await client.getSubmissionLimits(slug, signal).catch(ignoreRefusal);
  // Before a user's first submission there is no team, and the limits come back empty.
  if (limits?.numAllowedNow === 0 && limits.numTotal + limits.numToday > 0)
    throw limitSpent(slug, limits.limitedByTotal);

  onProgress?.(`Uploading ${file.name} to Kaggle`);
  const token = await uploadFile(client, slug, file, signal);
  await save();
  isSending = true;
  for (let sends = 1; ; sends++) {
    const ref = await client.createSubmission(slug, token, `${description} ${tag}`, signal).catch(async (error) => {
      if (!(error instanceof FoldwiseError)) throw error;
      if (error.code !== "KAGGLE_UNAVAILABLE" && error.code !== "KAGGLE_BAD_REPLY") throw error;
      const listed = await lookPatiently();
      // An unreadable reply may well have been a yes, so only a plain fault is tried again.
      if (listed === undefined && (sends === SENDS || error.code === "KAGGLE_BAD_REPLY"))
        throw unconfirmed(slug, error);
      return listed;
    });
    if (ref === undefined) continue;
    await save(ref);
    return { ref, reused: false };
  }
}

/** The submission as last seen, or undefined when Kaggle stopped answering. */
async function awaitScore(
  client: KaggleClient,
  slug: string,
  ref: number,
  { waitMs = DEFAULT_WAIT_MS, signal }: SubmitOptions,
): Promise<Submission | undefined> {
  const deadline = Date.now() + waitMs;
  const { pauseMs } = client.connection.patience;
  for (let pause = 4 * pauseMs; ; pause = Math.min(1.5 * pause, 60 * pauseMs)) {
    const submission = await client.getSubmission(slug, ref, signal).catch((error) => {
      if (!(error instanceof PassingFault)) throw error;
      return warnOnly(client, `Submission ${ref} was sent, but its score is unknown.`)(error);
    });
    if (submission?.status !== "pending" || Date.now() >= deadline) return submission;
    await sleep(Math.max(0, Math.min(pause, deadline - Date.now())), undefined, { signal });
  }
}

/** For a precaution whose failure should not stop the submission: a real refusal comes again at the next step. */
function ignoreRefusal(error: unknown): undefined {
  if (!(error instanceof FoldwiseError)) throw error;
}

function warnOnly(client: KaggleClient, consequence: string): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof FoldwiseError)) throw error;
    client.connection.warn(`${consequence} ${error.problem}`);
  };
}

function unconfirmed(slug: string, cause: FoldwiseError): FoldwiseError {
  return new FoldwiseError("KAGGLE_SUBMISSION_UNCONFIRMED", {
    problem: `Kaggle did not confirm the submission. ${cause.problem}`,
    remedy: `Run \`foldwise submit RUN\` later: it sends the file only if ${competitionUrl(slug)}/submissions lacks it.`,
    exitCode: 1,
  });
}
