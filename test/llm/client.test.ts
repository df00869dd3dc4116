import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { LlmClient, type LlmOptions, type Message } from "../../src/llm/client.js";
import { LlmPromptRefused, LlmUnavailable } from "../../src/llm/failure.js";
import { type Provider, resolveProvider } from "../../src/llm/provider.js";
import { httpError, type LlmResponse, type LlmScript, startLlmServer } from "../support/llm-server.js";

const KEY = "sk-test-0123456789";
const QUESTION: Message[] = [{ role: "user", content: "Name a feature." }];

function clientFor(env: Record<string, string>, options: LlmOptions = {}): LlmClient {
  const provider = resolveProvider(env);
  if (!provider) throw new Error("The test configured no provider.");
  return new LlmClient(provider, { backoffSeconds: 0, ...options });
}

async function connect(script: LlmScript, options: LlmOptions = {}) {
  const { url, requests } = await startLlmServer(script);
  const env = { LLM_BASE_URL: url, LLM_API_KEY: KEY, LLM_MODEL: "big", LLM_REPAIR_MODEL: "small" };
  return { client: clientFor(env, options), requests };
}

const geminiQuota = (quotaId: string): LlmResponse => ({
  status: 429,
  body: [
    {
      error: {
        code: 429,
        message: "You exceeded your current quota, please check your plan and billing details.",
        details: [{ violations: [{ quotaId }] }, { retryDelay: "0s" }],
      },
    },
  ],
});

describe("an answer", () => {
  test("is asked for with the model and the messages alone", async () => {
    const usage = { prompt_tokens: 9, completion_tokens: 2, total_tokens: 30, cost: 0.5 };
    const { client, requests } = await connect([{ content: "Age", usage }, "Fare"]);

    const reply = await client.ask(QUESTION);
    await client.ask(QUESTION, { repair: true });

    expect(reply).toEqual({ text: "Age", cutOff: false, model: "big", usage: { input: 9, output: 21, cost: 0.5 } });
    expect(requests.map(({ body }) => body)).toEqual([
      { model: "big", messages: QUESTION },
      { model: "small", messages: QUESTION },
    ]);
    expect(requests[0]?.headers.authorization).toBe(`Bearer ${KEY}`);
  });

  test.each([
    '<think>Perhaps {"draft": 1}</think>\nAge',
    'Perhaps {"draft": 1}</think>Age',
    "<think>One.</think>\nAge\n<think>Two.</think>",
  ])("loses its reasoning: %j", async (content) => {
    const { client } = await connect([content]);
    expect(await client.ask(QUESTION)).toMatchObject({ text: "Age", cutOff: false });
  });

  test.each<[LlmResponse, string]>([
    [{ content: '{"ideas": [', finishReason: "length" }, '{"ideas": ['],
    [{ content: null, finishReason: "length" }, ""],
    ['<think>Perhaps {"draft": 1}', ""],
  ])("that stops short is marked as cut off: %j", async (response, text) => {
    const { client } = await connect([response]);
    expect(await client.ask(QUESTION)).toMatchObject({ text, cutOff: true, usage: { input: 100, output: 20 } });
  });

  test("with no usage has its tokens estimated and its cost left unknown", async () => {
    const { client } = await connect([{ content: "x".repeat(40), usage: null }]);
    expect((await client.ask(QUESTION)).usage).toStrictEqual({ input: 4, output: 10 });
  });

  test("from an Ollama that dropped part of the prompt carries a warning", async () => {
    const choices = [{ message: { content: "Age" } }];
    const body = { system_fingerprint: "fp_ollama", choices, usage: { prompt_tokens: 4096, completion_tokens: 1 } };
    const { client } = await connect(() => ({ status: 200, body }));

    expect((await client.ask([{ role: "user", content: "word ".repeat(8000) }])).warning).toContain("OLLAMA_CONTEXT");
    expect((await client.ask(QUESTION)).warning).toBeUndefined();
  });
});

describe("a passing failure", () => {
  test.each<[string, LlmResponse]>([
    ["429 with no hint", httpError(429, "Slow down")],
    ["402 with Retry-After", httpError(402, "Too much in flight", { "retry-after": "0" })],
    ["Gemini's quota for the minute", geminiQuota("GenerateRequestsPerMinutePerProject")],
    ["408", httpError(408, "Timed out")],
    ["a gateway's page", { status: 502, body: "<html>Bad gateway</html>" }],
    ["an error inside a 200", { status: 200, body: { error: { code: "503", message: "Overloaded" } } }],
    ["a 200 with no choices", { status: 200, body: {} }],
    ["a dropped connection", { fault: "reset" }],
  ])("is retried: %s", async (_, failure) => {
    const { client, requests } = await connect([failure, "Age"]);
    expect((await client.ask(QUESTION)).text).toBe("Age");
    expect(requests).toHaveLength(2);
  });

  test("waits as Retry-After says, rather than by its own back-off", async () => {
    const script = [httpError(429, "Slow down", { "retry-after": "0.05" }), "Age"];
    // A back-off this long would make the client give up.
    const { client } = await connect(script, { backoffSeconds: 3600 });
    expect((await client.ask(QUESTION)).text).toBe("Age");
  });

  test("drops content that came beside an error, and counts what failed attempts cost", async () => {
    const choices = [{ finish_reason: "error", error: { code: 502, message: "Lost" }, message: { content: "Ag" } }];
    const broken = { status: 200, body: { choices, usage: { prompt_tokens: 100, completion_tokens: 1, cost: 2 } } };
    const { client } = await connect([broken, { content: "" }, "Age"]);

    expect(await client.ask(QUESTION)).toMatchObject({ text: "Age", usage: { input: 300, output: 41, cost: 2 } });
    expect(client.usage).toEqual({ input: 300, output: 41, cost: 2 });
  });

  test.each(["hang", "stall"] as const)("that is a %s ends at the deadline", async (fault) => {
    const { client } = await connect(() => ({ fault }), { requestSeconds: 0.2 });
    await expect(client.ask(QUESTION)).rejects.toMatchObject({
      name: "LlmUnavailable",
      reason: expect.stringContaining("did not answer in time"),
    });
  });

  test.each<LlmResponse>([{ fault: "hang" }, httpError(429, "Slow down", { "retry-after": "100" })])(
    "gives way to the caller's signal, and the client stays usable: %j",
    async (failure) => {
      const caller = new AbortController();
      const stop = new Error("Out of time");
      const { client } = await connect(
        (_, index) => {
          if (index > 0) return "Age";
          setTimeout(() => caller.abort(stop), 30);
          return failure;
        },
        { maxTokens: 2000 },
      );

      await expect(client.ask(QUESTION, { signal: caller.signal })).rejects.toBe(stop);
      expect((await client.ask(QUESTION)).text).toBe("Age");
    },
  );
});

describe("a lasting failure", () => {
  test.each<[string, LlmResponse, RegExp, number]>([
    ["a bad key", httpError(401, `Incorrect key ${KEY.slice(0, 12)}***`), /refused access.*LLM_API_KEY/, 1],
    ["Gemini's bad key", { status: 400, body: [{ error: { message: "API key not valid" } }] }, /refused access/, 1],
    ["an unknown model", httpError(404, "No endpoints found"), /no model "big".*LLM_MODEL/, 1],
    ["an empty balance", httpError(402, `No credit on ${KEY}`), /out of credit.*No credit on \[key\]/, 1],
    ["the same inside a 200", { status: 200, body: { error: { code: 402, message: "Pay" } } }, /out of credit/, 1],
    ["OpenAI's empty balance", { status: 429, body: { error: { code: "insufficient_quota" } } }, /out of credit/, 1],
    ["Anthropic's", httpError(400, "Your credit balance is too low to access the API"), /out of credit/, 1],
    [
      "a spending limit",
      { status: 429, body: { error: { code: "project_spend_limit_exceeded" } } },
      /spending limit/,
      1,
    ],
    ["a balance that affords no answer", httpError(402, "You can only afford 12"), /out of credit/, 1],
    ["Gemini's quota for the day", geminiQuota("GenerateRequestsPerDayPerProject"), /today's quota.*exceeded/, 1],
    ["an hour's wait", httpError(429, "Slow down", { "retry-after": "3600" }), /for another 3600 s/, 1],
    ["an outage", httpError(503, "Down"), /kept failing \(HTTP 503: Down\)/, 4],
  ])("ends all calls: %s", async (_, failure, message, attempts) => {
    const { client, requests } = await connect(() => failure);

    const error = await client.ask(QUESTION).catch((thrown) => thrown);
    await expect(client.ask(QUESTION)).rejects.toThrow(error.message);

    expect(error).toBeInstanceOf(LlmUnavailable);
    expect(error.message).toMatch(message);
    expect(error.stack).not.toContain(KEY.slice(0, 12));
    expect(requests).toHaveLength(attempts);
  });

  test("reports what the call had spent", async () => {
    const { client } = await connect([{ content: "" }, httpError(402, "Pay")]);
    await expect(client.ask(QUESTION)).rejects.toMatchObject({ usage: { input: 100, output: 20 } });
  });

  test("of the repair model names its setting", async () => {
    const { client } = await connect([httpError(400, "small is not a valid model ID")]);
    await expect(client.ask(QUESTION, { repair: true })).rejects.toThrow(/no model "small".*LLM_REPAIR_MODEL/);
  });

  test.each<[LlmResponse, string]>([
    [{ status: 400, body: { error: { type: "exceed_context_size_error", message: "Too big" } } }, "too long"],
    [httpError(400, "The input token count exceeds the maximum"), "too long"],
    [httpError(400, "The input token count (1200000) exceeds the maximum"), "too long"],
    [httpError(400, "prompt is too long: 210000 tokens > 200000 maximum"), "too long"],
    [httpError(403, "Your input was flagged by moderation"), "rejected"],
  ])("of one prompt leaves the client usable: %j", async (failure, words) => {
    const { client } = await connect([failure, "Age"]);

    const error = await client.ask(QUESTION).catch((thrown) => thrown);

    expect(error).toBeInstanceOf(LlmPromptRefused);
    expect(error.reason).toContain(words);
    expect((await client.ask(QUESTION)).text).toBe("Age");
  });
});

describe("the token budget", () => {
  test("caps each reply by what is left, then ends all calls", async () => {
    const { client, requests } = await connect(() => "Age", { maxTokens: 400 });

    await client.ask(QUESTION);
    await client.ask(QUESTION);

    await expect(client.ask(QUESTION)).rejects.toThrow(/budget of 400 tokens.*240 are spent.*--max-tokens/);
    expect(requests.map(({ body }) => body.max_tokens)).toEqual([396, 276]);
  });

  test("holds when concurrent calls use all that they are allowed", async () => {
    const greedy: LlmScript = ({ body }) => ({
      content: "Age",
      usage: { prompt_tokens: 4, completion_tokens: Number(body.max_tokens) },
    });
    const { client } = await connect(greedy, { maxTokens: 40_000 });

    const calls = await Promise.allSettled(Array.from({ length: 5 }, () => client.ask(QUESTION)));

    expect(calls.filter(({ status }) => status === "fulfilled")).toHaveLength(3);
    expect(client.usage.input + client.usage.output).toBe(40_000);
  });

  test.each([
    ["Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", ["max_completion_tokens"]],
    ['Unknown name "max_tokens": cannot find field.', []],
  ])("remembers a refused parameter: %s", async (message, instead) => {
    const picky: LlmScript = ({ body }) => ("max_tokens" in body ? httpError(400, message) : "Age");
    const { client, requests } = await connect(picky, { maxTokens: 5000 });

    await client.ask(QUESTION);
    await client.ask(QUESTION);

    expect(requests.map(({ body }) => Object.keys(body).slice(2))).toEqual([["max_tokens"], instead, instead]);
  });
});

test("a low balance caps the replies at what it affords", async () => {
  const { client, requests } = await connect(({ body }) =>
    Number(body.max_tokens) <= 5000
      ? "Age"
      : httpError(402, "You requested up to 65536 tokens, but can only afford 5000."),
  );
  await client.ask(QUESTION);
  await client.ask(QUESTION);
  expect(requests.map(({ body }) => body.max_tokens)).toEqual([undefined, 4000, 4000]);
});

describe("a model that is retired", () => {
  const models = ["text-embedding-4", "gpt-7.2-pro", "gpt-7.9-terra", "gpt-7.10-terra", "gpt-7-mini"];
  async function openAi(env: Record<string, string>) {
    const { url } = await startLlmServer(
      ({ model }) => (models.includes(model) ? "Age" : httpError(404, `The model ${model} does not exist`)),
      { models },
    );
    const provider = resolveProvider({ OPENAI_API_KEY: KEY, ...env });
    return new LlmClient({ ...(provider as Provider), baseUrl: url }).ask(QUESTION);
  }

  test("gives way to the latest of its kind, if it was the default", async () => {
    expect(await openAi({})).toMatchObject({ model: "gpt-7.10-terra", warning: expect.stringContaining("LLM_MODEL") });
  });

  test("is not replaced if the user chose it: the served ones are named", async () => {
    await expect(openAi({ LLM_MODEL: "gpt-7-nano" })).rejects.toThrow(
      /one that it serves: "gpt-7-mini", (?!.*embedding)/,
    );
  });
});

describe("a local server", () => {
  test("that wants a model's name is asked which it has", async () => {
    const { url, requests } = await startLlmServer(
      ({ model }) => (model === "qwen3" ? "Age" : httpError(404, `model "${model}" not found`)),
      { models: ["nomic-embed-text", "qwen3"] },
    );
    const client = clientFor({ LLM_BASE_URL: url });

    await client.ask(QUESTION);
    await client.ask(QUESTION, { repair: true });

    expect(requests.map(({ model }) => model)).toEqual(["default", "qwen3", "qwen3"]);
  });

  test("gets nothing meant for OpenAI, and nothing goes to LangSmith", async () => {
    const { url, requests } = await startLlmServer(["Age"]);
    const paths: string[] = [];
    const record = (message: unknown) => paths.push((message as { request: { path: string } }).request.path);
    subscribe("undici:request:create", record);
    onTestFinished(() => {
      vi.unstubAllEnvs();
      unsubscribe("undici:request:create", record);
    });
    const inherited = {
      OPENAI_API_KEY: KEY,
      OPENAI_ORG_ID: KEY,
      OPENAI_CUSTOM_HEADERS: `x-secret: ${KEY}`,
      LANGSMITH_TRACING: "true",
      LANGSMITH_ENDPOINT: url,
      LANGCHAIN_CALLBACKS_BACKGROUND: "false",
    };
    for (const [name, value] of Object.entries(inherited)) vi.stubEnv(name, value);

    await clientFor({ ...inherited, LLM_BASE_URL: url }).ask(QUESTION);

    expect(JSON.stringify(requests)).not.toContain(KEY);
    expect(paths).toEqual(["/v1/chat/completions"]);
  });
});
