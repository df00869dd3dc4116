import { open, rm } from "node:fs/promises";
import { z } from "zod";
import { digestOf, sizeOf } from "../core/file-moves.js";
import { retryAfterSeconds } from "../core/retry.js";
import type { Connection } from "./connection.js";
import { readRecord, writeRecord } from "./records.js";
import { connectionProblem, PassingFault, retrying, untilSilent } from "./retry.js";

export interface DownloadOptions {
  /** `total` is undefined when the server does not say. */
  onProgress?: ((bytes: number, total: number | undefined) => void) | undefined;
  signal?: AbortSignal | undefined;
}

/** What the first reply said of the file, kept beside it so that a later process can resume and check it. */
const transferRecord = z.object({
  formatVersion: z.literal(1),
  resumable: z.boolean(),
  version: z.string().optional(),
  total: z.number().optional(),
  md5: z.string().optional(),
});
type Transfer = z.infer<typeof transferRecord>;

/** Downloads the competition's archive to `file`, going on from whatever is there. */
export async function downloadArchive(
  connection: Connection,
  slug: string,
  file: string,
  options: DownloadOptions,
): Promise<void> {
  const recordFile = `${file}.json`;
  const { onProgress, signal } = options;
  const broken = (cause: string, response?: Response) =>
    new PassingFault("KAGGLE_DOWNLOAD_BROKEN", {
      problem: `The download of "${slug}" broke: ${cause}.`,
      remedy: "Run the command again: it goes on from what arrived intact.",
      retryAfterSeconds: response && retryAfterSeconds(response.headers),
    });
  const startOver = async (cause: string) => {
    await rm(file, { force: true });
    return broken(cause);
  };

  // Each attempt asks Kaggle anew, since a signed URL expires.
  async function receive(stop: AbortSignal, heard: () => void): Promise<Transfer> {
    let transfer = await readRecord(recordFile, transferRecord);
    let have = transfer?.resumable ? ((await sizeOf(file)) ?? 0) : 0;
    // A range must hold at least one byte, and the reply shows whether the file has changed since.
    if (have > 0 && have === transfer?.total) have--;
    const headers = { "accept-encoding": "identity", ...(have > 0 && { range: `bytes=${have}-` }) };
    const call = { method: "DownloadDataFiles", slug, body: { competitionName: slug }, signal: stop };
    const response = await connection.file(call, headers);

    if (response.status === 200) {
      have = 0;
      transfer = describe(response);
      await rm(file, { force: true });
      await writeRecord(recordFile, transfer);
    } else if (response.status !== 206 && response.status !== 416) {
      throw broken(`the storage server answered with status ${response.status}`, response);
    } else if (!transfer || !continues(response, transfer, have)) {
      throw await startOver("the file changed on the server");
    }

    const output = await open(file, "a");
    try {
      await output.truncate(have);
      onProgress?.(have, transfer.total);
      for await (const chunk of chunksOf(response, broken)) {
        await output.appendFile(chunk);
        heard();
        have += chunk.length;
        onProgress?.(have, transfer.total);
      }
    } finally {
      await output.close();
    }
    return transfer;
  }

  await retrying(connection.patience, signal, async () => {
    const { total, md5 } = await untilSilent(connection.patience, signal, receive);
    const size = await sizeOf(file);
    if (total !== undefined && size !== total) throw broken(`${size} of ${total} bytes arrived`);
    if (md5 && (await digestOf(file, "md5")).toString("base64") !== md5) throw await startOver("its checksum is wrong");
  });
}

/** Keeps a lost connection apart from a failure to write, which no retry would mend. */
async function* chunksOf(response: Response, broken: (cause: string) => Error): AsyncGenerator<Uint8Array> {
  try {
    if (response.body) yield* response.body;
  } catch (error) {
    throw broken(`the connection was lost (${connectionProblem(error)})`);
  }
}

function describe({ headers }: Response): Transfer {
  // fetch undoes a content encoding, after which neither sizes nor offsets match the server's.
  const encoded = (headers.get("content-encoding") ?? "identity") !== "identity";
  if (encoded) return { formatVersion: 1, resumable: false };
  const length = headers.get("content-length");
  return {
    formatVersion: 1,
    resumable: headers.get("accept-ranges") === "bytes",
    version: headers.get("etag") ?? headers.get("last-modified") ?? undefined,
    total: length === null ? undefined : Number(length),
    md5: /md5=([^,\s]+)/.exec(headers.get("x-goog-hash") ?? "")?.[1],
  };
}

function continues(response: Response, transfer: Transfer, have: number): boolean {
  const [, start, total] = /^bytes (\d+)-\d+\/(\d+)$/.exec(response.headers.get("content-range") ?? "") ?? [];
  const sameSize = transfer.total === undefined || transfer.total === Number(total);
  return Number(start) === have && sameSize && describe(response).version === transfer.version;
}
