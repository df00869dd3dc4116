import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { ZipFile } from "yazl";
import { scratchFolder } from "./folders.js";

type Files = Record<string, string | Uint8Array>;

export interface StandInCompetition {
  slug: string;
  files: Files;
  /** Served in place of a zip of `files`. */
  archive?: Uint8Array;
  /** Content by page name: `description`, `evaluation`, `data-description`. */
  pages?: Record<string, string>;
  /** Fields of GetCompetition, such as `title`, `evaluationMetric` or `isKernelsSubmissionsOnly`. */
  details?: Record<string, unknown>;
  /** The public score of a submitted file. Throwing makes the submission end in ERROR. */
  score?: (csv: string) => number;
  /** The other teams' scores. */
  leaderboard?: number[];
  lowerIsBetter?: boolean;
  rulesAccepted?: boolean;
  dailyLimit?: number;
  /** How many times a submission is seen pending before it has a result. */
  pendingPolls?: number;
}

export interface SeenRequest {
  /** An API method's name, or "download" or "upload" on the storage server. */
  method: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface SeenSubmission {
  ref: number;
  description: string;
  fileName: string;
  content: string;
  score?: number;
  error?: string;
  polls: number;
}

export interface Reply {
  status?: number;
  headers?: Record<string, string>;
  json?: unknown;
  bytes?: Uint8Array;
  /** Drop the connection after this many bytes of the body, or stay silent from there with `stall`. */
  cutAfter?: number;
  stall?: boolean;
}

/** Answers in the server's place. Calling `usual` does the real work and gives the real reply. */
export type Interception = (usual: () => Promise<Reply>, request: SeenRequest) => Reply | Promise<Reply>;

export const KAGGLE_TOKEN = "KGAT_stand-in-token";
export const KAGGLE_KEY = { username: "ada", key: "stand-in-legacy-key" };
const TEAM = "Our team";
const API_PATH = /^(?:\/api)?\/v1\/competitions\.CompetitionApiService\/(\w+)$/;
const AUTHORIZATIONS = [`Bearer ${KAGGLE_TOKEN}`, `Basic ${btoa(`${KAGGLE_KEY.username}:${KAGGLE_KEY.key}`)}`];

export const refusal = (code: number, message: string): Reply => ({ status: code, json: { error: { code, message } } });

export function zipOf(files: Files, options: { compress?: boolean; mode?: number; forceZip64Format?: boolean } = {}) {
  const zip = new ZipFile();
  for (const [name, content] of Object.entries(files)) {
    zip.addBuffer(Buffer.from(content), name, { mtime: new Date(2024, 0, 1), ...options });
  }
  zip.end();
  return buffer(zip.outputStream);
}

/** Kaggle's API and its file storage, on two loopback origins, until the current test ends. */
export async function startKaggle(competition: StandInCompetition) {
  const requests: SeenRequest[] = [];
  const submissions: SeenSubmission[] = [];
  const uploads = new Map<string, { fileName: string; size: number; bytes: Buffer }>();
  const interceptions = new Map<string, { answer: Interception; times: number }>();

  function answer(request: SeenRequest, usual: () => Promise<Reply> | Reply) {
    requests.push(request);
    const interception = interceptions.get(request.method);
    return interception && interception.times-- > 0 ? interception.answer(async () => usual(), request) : usual();
  }

  const storageUrl = await serve((url, request) => {
    const [, method = "", token = ""] = url.pathname.split("/");
    const seen = { ...request, method };
    return answer(seen, () => {
      if (url.searchParams.get("signature") !== "signed-secret") return { status: 403 };
      return method === "download" ? download(seen.headers) : upload(token, seen);
    });
  });
  const url = await serve(({ pathname }, request, verb) => {
    const method = API_PATH.exec(pathname)?.[1];
    if (!method || verb !== "POST") return { status: 404 };
    return answer({ ...request, method }, () => {
      if (!AUTHORIZATIONS.includes(request.headers.authorization ?? "")) return refusal(401, "Unauthenticated");
      return api(method, JSON.parse(request.body.toString()));
    });
  });

  async function download(headers: IncomingHttpHeaders): Promise<Reply> {
    const bytes = competition.archive ?? (await zipOf(competition.files));
    const md5 = createHash("md5").update(bytes).digest("base64");
    const common = { "accept-ranges": "bytes", etag: `"${md5}"`, "x-goog-hash": `crc32c=AAAAAA==, md5=${md5}` };
    if (!headers.range) return { headers: common, bytes };
    const start = Number(/\d+/.exec(headers.range));
    if (start >= bytes.length) return { status: 416 };
    const range = { "content-range": `bytes ${start}-${bytes.length - 1}/${bytes.length}` };
    return { status: 206, headers: { ...common, ...range }, bytes: bytes.subarray(start) };
  }

  function upload(token: string, { headers, body }: SeenRequest): Reply {
    const file = uploads.get(token);
    if (!file) return { status: 404 };
    const start = /^bytes (\d+|\*)/.exec(headers["content-range"] ?? "bytes 0")?.[1];
    if (start !== "*") file.bytes = Buffer.concat([file.bytes.subarray(0, Number(start)), body]);
    if (file.bytes.length === file.size) return { status: 200 };
    return { status: 308, headers: file.bytes.length > 0 ? { range: `bytes=0-${file.bytes.length - 1}` } : {} };
  }

  function api(method: string, body: Record<string, string>): Reply {
    const { slug, files, pages = {}, details, rulesAccepted = true, dailyLimit = 5 } = competition;
    const allowed = dailyLimit - submissions.filter(({ error }) => !error).length;
    if (method === "GetSubmission") {
      const submission = submissions.find(({ ref }) => ref === Number(body.ref));
      if (!submission) return refusal(404, "Not found");
      const json = show(submission);
      submission.polls++;
      return { json };
    }
    if (body.competitionName !== slug) return refusal(403, "Permission 'competitions.get' was denied");
    if (!rulesAccepted && /Download|Submission/.test(method)) return refusal(403, "You must accept the rules");
    switch (method) {
      case "GetCompetition":
        return { json: { title: slug, deadline: "2099-01-01T00:00:00Z", teamCount: standings().length, ...details } };
      case "ListCompetitionPages":
        return { json: { pages: Object.entries(pages).map(([name, content]) => ({ name, content })) } };
      case "ListDataFiles": {
        const listed = Object.entries(files).map(([name, data]) => ({ name, totalBytes: Buffer.byteLength(data) }));
        return paged("files", listed, body);
      }
      case "DownloadDataFiles":
        return { status: 302, headers: { location: `${storageUrl}/download/${slug}.zip?signature=signed-secret` } };
      case "GetSubmissionLimits":
        if (submissions.length === 0 && allowed > 0) return { json: {} };
        return { json: allowed > 0 ? { numAllowedNow: allowed } : { numToday: dailyLimit, numTotal: 12 } };
      case "StartSubmissionUpload": {
        const token = randomUUID();
        uploads.set(token, { fileName: `${body.fileName}`, size: Number(body.contentLength), bytes: Buffer.alloc(0) });
        return { json: { token, createUrl: `${storageUrl}/upload/${token}?signature=signed-secret` } };
      }
      case "CreateSubmission":
        return allowed > 0 ? create(body) : notAllowed("Your team has used its daily Submission allowance (5) today.");
      case "ListSubmissions":
        return paged("submissions", submissions.map(show).reverse(), body);
      case "GetLeaderboard":
        return paged("submissions", standings(), body);
      default:
        return refusal(404, "Not found");
    }
  }

  function create({ blobFileTokens = "", submissionDescription: description = "" }: Record<string, string>): Reply {
    if (competition.details?.isKernelsSubmissionsOnly) return notAllowed("It only accepts Submissions from Notebooks.");
    if (competition.details?.submissionsDisabled) return notAllowed("Submissions have been disabled.");
    const file = uploads.get(blobFileTokens);
    if (!file || file.bytes.length !== file.size) return refusal(400, "The upload is not complete");
    const [ref, content] = [4001 + submissions.length, file.bytes.toString()];
    const submission: SeenSubmission = { ref, description, fileName: file.fileName, content, polls: 0 };
    try {
      submission.score = competition.score?.(content) ?? 0.5;
    } catch (error) {
      submission.error = (error as Error).message;
    }
    submissions.push(submission);
    return { json: { message: "Successfully submitted", ref } };
  }

  function show({ ref, description, fileName, score, error, polls }: SeenSubmission) {
    const common = { ref, description, fileName, teamName: TEAM, date: "2025-01-01T10:00:00.123456789Z" };
    // PENDING is the default of its enum, so Kaggle leaves it out.
    if (polls < (competition.pendingPolls ?? 0)) return common;
    if (error) return { ...common, status: "ERROR", errorDescription: error };
    return { ...common, status: "COMPLETE", publicScore: score?.toFixed(5) };
  }

  function standings() {
    const sign = competition.lowerIsBetter ? 1 : -1;
    const ours = submissions.flatMap(({ score }) => score ?? []).sort((a, b) => sign * (a - b));
    return [
      ...(competition.leaderboard ?? []).map((score, at) => ({ teamName: `Team ${at}`, score })),
      ...ours.slice(0, 1).map((score) => ({ teamName: TEAM, score })),
    ]
      .sort((a, b) => sign * (a.score - b.score))
      .map(({ teamName, score }) => ({ teamName, score: score.toFixed(5) }));
  }

  return {
    url,
    storageUrl,
    /** All that a client or a child process needs, with a home folder that holds no real credentials. */
    env: { KAGGLE_BASE_URL: url, KAGGLE_API_TOKEN: KAGGLE_TOKEN, HOME: scratchFolder() },
    /** May be changed while the server runs. */
    competition,
    requests,
    submissions,
    seen: (method: string) => requests.filter((request) => request.method === method),
    intercept(method: string, answer: Interception, times = 1) {
      interceptions.set(method, { answer, times });
    },
  };
}

export type KaggleStandIn = Awaited<ReturnType<typeof startKaggle>>;

const notAllowed = (reason: string): Reply => refusal(400, `Submission not allowed: ${reason}`);

function paged(field: string, rows: unknown[], { pageSize = "20", pageToken }: Record<string, string>): Reply {
  const start = Number(pageToken || 0);
  const end = start + Math.min(Number(pageSize), 200);
  const nextPageToken = end < rows.length ? String(end) : undefined;
  return { json: rows.length > 0 ? { [field]: rows.slice(start, end), nextPageToken } : {} };
}

/** A loopback server that lasts until the current test ends. Gives its origin. */
export async function serve(
  handle: (url: URL, request: Omit<SeenRequest, "method">, verb: string) => Reply | Promise<Reply>,
): Promise<string> {
  const server = createServer(async (request, response) => {
    const seen = { headers: request.headers, body: await buffer(request) };
    send(response, await handle(new URL(request.url ?? "", "http://127.0.0.1"), seen, request.method ?? ""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

function send(response: ServerResponse, { status = 200, headers, json, bytes, cutAfter, stall }: Reply): void {
  const body = bytes ?? Buffer.from(json === undefined ? "" : JSON.stringify(json));
  const type = json === undefined ? "application/octet-stream" : "application/json";
  response.writeHead(status, { "content-type": type, "content-length": body.length, ...headers });
  if (cutAfter === undefined) response.end(body);
  else response.write(body.subarray(0, cutAfter), () => stall || response.socket?.end());
}
