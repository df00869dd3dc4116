import { z } from "zod";
import { FoldwiseError } from "../core/errors.js";
import { retryAfterSeconds } from "../core/retry.js";
import { type Credential, type Environment, findCredentials } from "./credentials.js";
import { explainRefusal } from "./refusals.js";
import { connectionProblem, DEFAULT_PATIENCE, PassingFault, type Patience, untilSilent } from "./retry.js";

export interface KaggleOptions {
  env: Environment;
  onWarning?: ((message: string) => void) | undefined;
  patience?: Partial<Patience> | undefined;
}

export interface Call {
  method: string;
  slug: string;
  body: object;
  signal: AbortSignal | undefined;
}

const failure = z.object({ code: z.coerce.number().min(400), message: z.string().default("") });
// Kaggle has two forms of error, and may send either under status 200.
const failureBody = z.union([z.object({ error: failure }).transform(({ error }) => error), failure]);

/** Signed-in requests to Kaggle's origin, one attempt each. Credentials never leave this class. */
export class Connection {
  readonly origin: string;
  readonly patience: Patience;
  readonly warn: (message: string) => void;
  readonly #base: string;
  readonly #credentials: readonly Credential[];
  #inUse = 0;

  constructor({ env, onWarning, patience }: KaggleOptions) {
    const base = baseUrl(env.KAGGLE_BASE_URL || "https://api.kaggle.com");
    this.origin = base.origin;
    this.patience = { ...DEFAULT_PATIENCE, ...patience };
    this.warn = onWarning ?? (() => {});
    this.#base = `${base.href.replace(/\/+$/, "")}/v1/competitions.CompetitionApiService`;
    this.#credentials = findCredentials(env, this.warn);
  }

  get credentialSource(): string {
    return this.#credential.source;
  }

  get #credential(): Credential {
    return this.#credentials[this.#inUse] as Credential;
  }

  async json<T>(call: Call, schema: z.ZodType<T>): Promise<T> {
    return untilSilent(this.patience, call.signal, async (signal) => {
      const response = await this.#post({ ...call, signal });
      const reply = schema.safeParse(await this.#read(call, response));
      if (response.ok && reply.success) return reply.data;
      throw this.#badReply(call);
    });
  }

  /** The reply that carries a file, from wherever Kaggle redirects to. `headers` go to that second request. */
  async file(call: Call, headers: Record<string, string>): Promise<Response> {
    const response = await this.#post(call);
    const location = response.headers.get("location");
    if (location && response.status >= 300 && response.status < 400 && URL.canParse(location, response.url)) {
      await response.body?.cancel();
      const url = new URL(location, response.url);
      // fetch drops the header itself if a further redirect leaves the origin.
      const signIn = url.origin === this.origin && { authorization: this.#credential.authorization };
      return fetch(url, { headers: { ...headers, ...signIn }, signal: call.signal }).catch((error) => {
        throw this.#unreachable(error, "Kaggle's file storage");
      });
    }
    if (response.ok && !/json|html/.test(response.headers.get("content-type") ?? "")) return response;
    await this.#read(call, response);
    throw this.#badReply(call);
  }

  async #post(call: Call): Promise<Response> {
    const credential = this.#credential;
    const response = await fetch(`${this.#base}/${call.method}`, {
      method: "POST",
      headers: { authorization: credential.authorization, "content-type": "application/json" },
      body: JSON.stringify(call.body),
      redirect: "manual",
      signal: call.signal,
    }).catch((error) => {
      throw this.#unreachable(error);
    });
    const next = this.#credentials.indexOf(credential) + 1;
    if (response.status !== 401 || next === this.#credentials.length) return response;
    // As in the official client, a dead token gives way to the next credentials.
    await response.body?.cancel();
    this.#inUse = next;
    return this.#post(call);
  }

  /** The JSON in a reply, if any. Throws when the reply is a refusal. */
  async #read({ method, slug }: Call, response: Response): Promise<unknown> {
    const body: unknown = await response.json().catch((error) => {
      if (!(error instanceof SyntaxError)) throw this.#unreachable(error);
    });
    const refusal = failureBody.safeParse(body).data;
    const status = response.status >= 400 ? response.status : refusal?.code;
    if (status === undefined) return body;
    throw explainRefusal({
      method,
      slug,
      status,
      message: this.redact(refusal?.message ?? ""),
      retryAfterSeconds: retryAfterSeconds(response.headers),
      credentialSources: this.#credentials.slice(0, this.#inUse + 1).map(({ source }) => source),
    });
  }

  /** Kaggle's words, fit to show: one bounded line with no credentials and no URL signatures. */
  redact(message: string): string {
    return this.#credentials
      .flatMap(({ authorization, secret }) => [authorization, secret])
      .reduce((text, secret) => text.replaceAll(secret, "[hidden]"), message)
      .replace(/(https?:\/\/[^\s?]+)\?\S+/g, "$1")
      .replace(/[\s\p{Cc}]+/gu, " ")
      .slice(0, 500);
  }

  #unreachable(error: unknown, what = `Kaggle at ${this.origin}`): PassingFault {
    return new PassingFault("KAGGLE_UNAVAILABLE", {
      problem: `${what} cannot be reached (${connectionProblem(error)}).`,
      remedy: "Check the network and try again.",
    });
  }

  #badReply({ method }: Call): FoldwiseError {
    return new FoldwiseError("KAGGLE_BAD_REPLY", {
      problem: `The reply to ${method} from ${this.origin} is not what Kaggle's API sends.`,
      remedy: "Check KAGGLE_BASE_URL, and whether a proxy or a sign-in page is in the way.",
      exitCode: 1,
    });
  }
}

function baseUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password && !url.search) return url;
  throw new FoldwiseError("KAGGLE_BAD_BASE_URL", {
    problem: "KAGGLE_BASE_URL is not a plain http or https address.",
    remedy: "Set it to an origin such as https://api.kaggle.com, or unset it.",
  });
}
