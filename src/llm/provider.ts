// Loaded at every start, so it must not import LangChain.
import { FoldwiseError } from "../core/errors.js";

/** An OpenAI-compatible server and the models to ask of it. */
export interface Provider {
  /** With no trailing slash. */
  baseUrl: string;
  apiKey: string | undefined;
  model: string;
  repairModel: string;
  /** Undefined where the server is not known to make embeddings. */
  embeddingModel: string | undefined;
  /** The model that the user did not choose, and what to take in its place if the server lacks it. */
  fallback?: { from: string; preferences: readonly RegExp[] } | undefined;
}

interface Service {
  name: string;
  /** Anthropic has none: its own variable is set for many other tools, and must not start a run's spending. */
  keyVariable?: string;
  keyPattern: RegExp;
  baseUrl: string;
  model: string;
  preferences: RegExp[];
  embeddingModel?: string;
}

/** The model of a server that is known only by its URL: whichever it serves. */
export const SERVED_MODEL = "default";

const OPENROUTER: Service = {
  name: "OpenRouter",
  keyVariable: "OPENROUTER_API_KEY",
  keyPattern: /^sk-or-/,
  baseUrl: "https://openrouter.ai/api/v1",
  model: "openrouter/auto",
  preferences: [/^google\/gemini-[\d.]+-flash$/, /^openai\/gpt-[\d.]+(-terra|-mini)$/],
  embeddingModel: "openai/text-embedding-3-small",
};
export const OPENAI: Service = {
  name: "OpenAI",
  keyVariable: "OPENAI_API_KEY",
  keyPattern: /^sk-(proj|svcacct)-/,
  baseUrl: "https://api.openai.com/v1",
  model: "gpt-6.1-terra",
  preferences: [/^gpt-[\d.]+-terra$/, /^gpt-[\d.]+-mini$/, /^gpt-[\d.]+$/, /^gpt-[\d.]+-(?!pro|codex)[a-z]+$/],
  embeddingModel: "text-embedding-3-small",
};
const GEMINI: Service = {
  name: "Gemini",
  keyVariable: "GEMINI_API_KEY",
  keyPattern: /^(AIza|AQ\.)/,
  baseUrl: "https://generativelanguage.googleapis.com/v1beta/openai",
  model: "gemini-flash-latest",
  preferences: [/^gemini-[\d.]+-flash$/, /^gemini-[\d.]+-(flash|pro)/],
  embeddingModel: "gemini-embedding-001",
};
export const ANTHROPIC: Service = {
  name: "Anthropic",
  keyPattern: /^sk-ant-/,
  baseUrl: "https://api.anthropic.com/v1",
  model: "claude-sonnet-4-5",
  preferences: [/^claude-sonnet-/, /^claude-haiku-/, /^claude-/],
};
/** In order of preference, when several keys are set. */
const SERVICES = [OPENROUTER, OPENAI, GEMINI, ANTHROPIC];

type Environment = Readonly<Record<string, string | undefined>>;

/** The provider that the environment describes, or undefined when it holds neither a key nor a URL. */
export function resolveProvider(env: Environment): Provider | undefined {
  const setting = (name = "") => env[name]?.trim() || undefined;
  const urlSetting = (name: string) => {
    const value = setting(name);
    return value && parseBaseUrl(name, value);
  };
  // By the convention of OpenAI's own clients, OPENAI_BASE_URL says which server OPENAI_API_KEY belongs to.
  const homeOf = (service: Service) => (service === OPENAI && urlSetting("OPENAI_BASE_URL")) || service.baseUrl;
  const keyed = SERVICES.filter((service) => setting(service.keyVariable));
  const ownKey = setting("LLM_API_KEY");

  const baseUrl = urlSetting("LLM_BASE_URL") ?? (ownKey ? issuerOf(ownKey).baseUrl : keyed[0] && homeOf(keyed[0]));
  if (baseUrl === undefined) return undefined;

  const keyOwner = keyed.find((service) => sameOrigin(homeOf(service), baseUrl));
  const defaults = SERVICES.find((service) => sameOrigin(service.baseUrl, baseUrl));
  const usual = defaults?.model ?? SERVED_MODEL;
  const model = setting("LLM_MODEL") ?? usual;
  const apiKey = ownKey ?? (keyOwner && setting(keyOwner.keyVariable));
  const issuer = SERVICES.find((service) => service.keyPattern.test(apiKey ?? ""));
  if (issuer && defaults && issuer !== defaults)
    throw new FoldwiseError("LLM_URL_MISSING", {
      problem: `${ownKey ? "LLM_API_KEY" : keyOwner?.keyVariable} is a key of ${issuer.name}, so it has not been sent to ${defaults.name}.`,
      remedy: `Put it in LLM_API_KEY, and set LLM_BASE_URL to ${issuer.baseUrl}.`,
    });
  return {
    baseUrl,
    apiKey,
    fallback: setting("LLM_MODEL") ? undefined : { from: usual, preferences: defaults?.preferences ?? [] },
    model,
    repairModel: setting("LLM_REPAIR_MODEL") ?? model,
    embeddingModel: setting("EMBEDDING_MODEL") ?? defaults?.embeddingModel,
  };
}

function issuerOf(key: string): Service {
  const issuer = SERVICES.find((service) => service.keyPattern.test(key));
  if (issuer) return issuer;
  throw new FoldwiseError("LLM_URL_MISSING", {
    problem: "LLM_API_KEY does not show which service issued it, so it has been sent nowhere.",
    remedy: "Set LLM_BASE_URL to that service's OpenAI-compatible address, or pass --no-llm.",
  });
}

const sameOrigin = (one: string, other: string) => new URL(one).origin === new URL(other).origin;

function parseBaseUrl(variable: string, value: string): string {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password && !url.search) {
    return url.origin + url.pathname.replace(/(\/chat\/completions)?\/*$/, "");
  }
  // The value is not repeated, because it may hold a password.
  throw new FoldwiseError("LLM_URL_INVALID", {
    problem: `${variable} is not a plain http or https URL, free of a user name, a password and a query.`,
    remedy: "Write it like http://localhost:11434/v1, and put any key in LLM_API_KEY.",
  });
}
