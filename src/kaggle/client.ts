import { z } from "zod";
import { Connection, type KaggleOptions } from "./connection.js";
import { retrying } from "./retry.js";

// Kaggle leaves out every field that holds its type's default, and sends large integers as strings.
const text = z.preprocess((value) => value ?? "", z.string());
const flag = z.preprocess((value) => value ?? false, z.boolean());
const count = z.preprocess((value) => value ?? 0, z.coerce.number());
const list = <T>(item: z.ZodType<T>) => z.preprocess((value) => value ?? [], z.array(item));
const ref = z.coerce.number().int().positive();
const score = z
  .union([z.string(), z.number()])
  .nullish()
  .transform((value) => (value == null || value === "" || !Number.isFinite(Number(value)) ? undefined : Number(value)));

const competition = z.object({
  title: text,
  description: text,
  deadline: text,
  evaluationMetric: text,
  teamCount: count,
  isKernelsSubmissionsOnly: flag,
  submissionsDisabled: flag,
});
const page = z.object({ name: text, content: text, mimeType: text });
const dataFile = z.object({ name: z.string(), totalBytes: count, creationDate: text });
const limits = z.object({ numAllowedNow: count, numToday: count, numTotal: count, limitedByTotal: flag });
const upload = z.object({ token: z.string().min(1), createUrl: z.url({ protocol: /^https?$/ }) });
const submission = z.object({
  ref,
  status: text.transform((name) => name.toLowerCase()).pipe(z.enum(["pending", "complete", "error"]).catch("pending")),
  publicScore: score,
  errorDescription: text,
  description: text,
  teamName: text,
});
const standing = z.object({ teamName: text, score });

export type Competition = z.infer<typeof competition>;
export type Page = z.infer<typeof page>;
export type DataFile = z.infer<typeof dataFile>;
export type Upload = z.infer<typeof upload>;
export type Submission = z.infer<typeof submission>;
export type Standing = z.infer<typeof standing>;
type Signal = AbortSignal | undefined;

/** The methods of Kaggle's competition API that Foldwise uses. All but `createSubmission` retry passing faults. */
export class KaggleClient {
  readonly connection: Connection;

  constructor(connection: Connection) {
    this.connection = connection;
  }

  getCompetition(slug: string, signal?: Signal): Promise<Competition> {
    return this.#call("GetCompetition", slug, {}, competition, signal);
  }

  async listPages(slug: string, signal?: Signal): Promise<Page[]> {
    return (await this.#call("ListCompetitionPages", slug, {}, z.object({ pages: list(page) }), signal)).pages;
  }

  listDataFiles(slug: string, most: number, signal?: Signal): AsyncGenerator<DataFile> {
    return this.#list({ method: "ListDataFiles", slug, field: "files", most, signal }, dataFile);
  }

  getSubmissionLimits(slug: string, signal?: Signal): Promise<z.infer<typeof limits>> {
    return this.#call("GetSubmissionLimits", slug, {}, limits, signal);
  }

  startUpload(
    slug: string,
    file: { fileName: string; contentLength: number; lastModifiedEpochSeconds: number },
    signal?: Signal,
  ): Promise<Upload> {
    return this.#call("StartSubmissionUpload", slug, file, upload, signal);
  }

  /** Repeated only after a 429, which shows that nothing was created. */
  async createSubmission(slug: string, token: string, description: string, signal?: Signal): Promise<number> {
    const body = { competitionName: slug, blobFileTokens: token, submissionDescription: description };
    const send = () => this.connection.json({ method: "CreateSubmission", slug, body, signal }, z.object({ ref }));
    return (await retrying(this.connection.patience, signal, send, ({ code }) => code === "KAGGLE_RATE_LIMITED")).ref;
  }

  getSubmission(slug: string, reference: number, signal?: Signal): Promise<Submission> {
    const call = { method: "GetSubmission", slug, body: { ref: reference }, signal };
    return retrying(this.connection.patience, signal, () => this.connection.json(call, submission));
  }

  /** Newest first. */
  listSubmissions(slug: string, most: number, signal?: Signal): AsyncGenerator<Submission> {
    return this.#list({ method: "ListSubmissions", slug, field: "submissions", most, signal }, submission);
  }

  /** Best first. */
  publicLeaderboard(slug: string, most: number, signal?: Signal): AsyncGenerator<Standing> {
    const query = { overridePublic: true };
    return this.#list({ method: "GetLeaderboard", slug, field: "submissions", query, most, signal }, standing);
  }

  #call<T>(method: string, slug: string, fields: object, schema: z.ZodType<T>, signal: Signal): Promise<T> {
    const call = { method, slug, body: { competitionName: slug, ...fields }, signal };
    return retrying(this.connection.patience, signal, () => this.connection.json(call, schema));
  }

  async *#list<T>(
    request: { method: string; slug: string; field: string; query?: object; most: number; signal: Signal },
    item: z.ZodType<T>,
  ): AsyncGenerator<T> {
    const { method, slug, field, query, most, signal } = request;
    const schema = z
      .record(z.string(), z.unknown())
      .transform((reply) => ({ items: reply[field], next: reply.nextPageToken }))
      .pipe(z.object({ items: list(item), next: text }));
    let pageToken: string | undefined;
    for (let seen = 0; seen < most; ) {
      const { items, next } = await this.#call(method, slug, { ...query, pageSize: 200, pageToken }, schema, signal);
      yield* items;
      if (!next || items.length === 0) return;
      seen += items.length;
      pageToken = next;
    }
  }
}

/** Finds the credentials, and throws when there are none. Sends nothing. */
export function openKaggle(options: KaggleOptions): KaggleClient {
  return new KaggleClient(new Connection(options));
}
