import { expect, test } from "vitest";
import { resolveProvider } from "../../src/llm/provider.js";

test("nothing is configured without a key or a URL", () => {
  expect(resolveProvider({ LLM_MODEL: "big", OPENAI_API_KEY: " ", LLM_BASE_URL: "" })).toBeUndefined();
});

test.each([
  [{ OPENROUTER_API_KEY: "k" }, "openrouter.ai", "k"],
  [{ OPENAI_API_KEY: "k" }, "api.openai.com", "k"],
  [{ GEMINI_API_KEY: "k\n" }, "generativelanguage.googleapis.com", "k"],
  [{ GEMINI_API_KEY: "other", OPENROUTER_API_KEY: "k" }, "openrouter.ai", "k"],
  [{ LLM_API_KEY: "sk-or-k", OPENAI_API_KEY: "other" }, "openrouter.ai", "sk-or-k"],
  [{ LLM_API_KEY: "AQ.k" }, "generativelanguage.googleapis.com", "AQ.k"],
  [{ LLM_API_KEY: "sk-ant-k", OPENAI_BASE_URL: "https://proxy.example/v1" }, "api.anthropic.com", "sk-ant-k"],
  [{ LLM_API_KEY: "sk-proj-k" }, "api.openai.com", "sk-proj-k"],
  [{ OPENAI_API_KEY: "k", OPENAI_BASE_URL: "https://proxy.example/v1" }, "proxy.example", "k"],
  [
    { LLM_BASE_URL: "https://api.openai.com/v1", OPENROUTER_API_KEY: "other", OPENAI_API_KEY: "k" },
    "api.openai.com",
    "k",
  ],
  [{ LLM_BASE_URL: "http://localhost:8080/v1", OPENAI_API_KEY: "k" }, "localhost:8080", undefined],
  [{ LLM_BASE_URL: "https://openrouter.ai.example/v1", OPENROUTER_API_KEY: "k" }, "openrouter.ai.example", undefined],
  [{ LLM_BASE_URL: "http://openrouter.ai/api/v1", OPENROUTER_API_KEY: "k" }, "openrouter.ai", undefined],
])("a key goes only to its own host: %j", (env, host, apiKey) => {
  const provider = resolveProvider(env);
  expect([new URL(provider?.baseUrl ?? "").host, provider?.apiKey]).toEqual([host, apiKey]);
});

test.each(["hunter2", "sk-hunter2"])("%s, of no known issuer, goes nowhere and is not repeated", (key) => {
  const env = { LLM_API_KEY: key, OPENAI_BASE_URL: "https://proxy.example/v1" };
  expect(() => resolveProvider(env)).toThrow(/^(?!.*hunter2).*Set LLM_BASE_URL/);
});

test.each([
  { OPENROUTER_API_KEY: "sk-ant-hunter2" },
  { LLM_API_KEY: "AQ.hunter2", LLM_BASE_URL: "https://api.openai.com/v1" },
])("one service's key is not sent to another: %j", (env) => {
  expect(() => resolveProvider(env)).toThrow(/^(?!.*hunter2).*has not been sent/);
});

test("repairs use the main model unless they are given their own", () => {
  const env = { OPENROUTER_API_KEY: "k" };
  expect(resolveProvider(env)).toMatchObject({ model: "openrouter/auto", repairModel: "openrouter/auto" });
  expect(resolveProvider({ ...env, LLM_MODEL: "big" })).toMatchObject({ model: "big", repairModel: "big" });
  expect(resolveProvider({ ...env, LLM_REPAIR_MODEL: "small" })).toMatchObject({ repairModel: "small" });
});

test.each(["http://localhost:8080/v1/", "http://localhost:8080/v1/chat/completions"])("%s is tidied", (url) => {
  expect(resolveProvider({ LLM_BASE_URL: url })?.baseUrl).toBe("http://localhost:8080/v1");
});

test.each(["localhost:8080", "https://me:hunter2@llm.example/v1", "https://llm.example/v1?key=hunter2"])(
  "%s is refused without being repeated",
  (url) => {
    expect(() => resolveProvider({ LLM_BASE_URL: url })).toThrow(/^LLM_BASE_URL is not a plain(?!.*hunter2)/);
  },
);
