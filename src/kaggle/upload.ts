import { FoldwiseError } from "../core/errors.js";
import { retryAfterSeconds } from "../core/retry.js";
import type { KaggleClient, Upload } from "./client.js";
import { connectionProblem, PassingFault, retrying } from "./retry.js";

export interface SubmissionFile {
  name: string;
  bytes: Uint8Array<ArrayBuffer>;
  modified: Date;
}

/** Puts the file in Kaggle's storage and gives its token. An upload alone spends no submission. */
export async function uploadFile(
  client: KaggleClient,
  slug: string,
  { name, bytes, modified }: SubmissionFile,
  signal: AbortSignal | undefined,
): Promise<string> {
  const size = bytes.length;
  const details = {
    fileName: name,
    contentLength: size,
    lastModifiedEpochSeconds: Math.floor(modified.getTime() / 1000),
  };
  const failure = (cause: string) => ({
    problem: `Uploading ${name} failed: ${cause}.`,
    remedy: "The file is kept and no submission was spent. Send it with `foldwise submit RUN`.",
  });
  // The URL is signed, so no credentials go with it. Here 308 means "incomplete", not a redirect.
  const put = async ({ createUrl }: Upload, body: Uint8Array<ArrayBuffer>, range?: string) => {
    const headers: Record<string, string> = range ? { "content-range": `bytes ${range}/${size}` } : {};
    const response = await fetch(createUrl, { method: "PUT", body, headers, redirect: "manual", signal }).catch(
      (error) => {
        throw new PassingFault(
          "KAGGLE_UPLOAD_FAILED",
          failure(`the connection was lost (${connectionProblem(error)})`),
        );
      },
    );
    await response.body?.cancel();
    return response;
  };

  let upload: Upload | undefined;
  const attempt = async (): Promise<string> => {
    let arrived = 0;
    if (upload) {
      const progress = await put(upload, new Uint8Array(), "*");
      if (progress.ok) return upload.token;
      if (progress.status !== 308) upload = undefined;
      else arrived = Number(/-(\d+)$/.exec(progress.headers.get("range") ?? "")?.[1] ?? -1) + 1;
    }
    upload ??= await client.startUpload(slug, details, signal);
    const response = await put(upload, bytes.subarray(arrived), arrived > 0 ? `${arrived}-${size - 1}` : undefined);
    if (response.ok) return upload.token;
    const refused = failure(`the storage server answered with status ${response.status}`);
    if (response.status < 500 && ![308, 404, 408, 429].includes(response.status)) {
      throw new FoldwiseError("KAGGLE_UPLOAD_FAILED", { ...refused, exitCode: 1 });
    }
    throw new PassingFault("KAGGLE_UPLOAD_FAILED", {
      ...refused,
      retryAfterSeconds: retryAfterSeconds(response.headers),
    });
  };
  return retrying(client.connection.patience, signal, attempt, ({ code }) => code === "KAGGLE_UPLOAD_FAILED");
}
