import { sortBy } from "../core/lists.js";

const NO_CHAT = /embed|minilm|bge-|whisper|tts|dall-e|moderation|audio|realtime|image|transcribe/i;

/** Gemini lists its models under a prefix. */
export const chatModels = (listed: readonly string[]): string[] =>
  listed.map((id) => id.replace(/^models\//, "")).filter((id) => !NO_CHAT.test(id));

/** Of the first pattern that any of them matches, the latest version. With no patterns, the first that is listed. */
export function preferredModel(served: readonly string[], preferences: readonly RegExp[]): string | undefined {
  if (preferences.length === 0) return served[0];
  const latestFirst = served.toSorted((a, b) => b.localeCompare(a, "en", { numeric: true }));
  const rank = (id: string) => preferences.findIndex((pattern) => pattern.test(id));
  return sortBy(
    latestFirst.filter((id) => rank(id) >= 0),
    rank,
  )[0];
}
