import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, type TestContext, test } from "vitest";
import { PACKAGE_ROOT } from "../../src/core/paths.js";
import { open, scratchCache } from "../support/embedding-cache.js";
import { startEmbeddings } from "../support/embedding-server.js";
import { scratchFolder } from "../support/folders.js";

function readQuestions(name: string): { question: string; note: string }[] {
  return JSON.parse(readFileSync(join(import.meta.dirname, "../fixtures/knowledge", name), "utf8")).questions;
}

let unavailable: string | undefined;

/** Opens `folder` with the local model, fetching it if need be. Only outside CI may its absence skip a test. */
async function openLocally(folder: string, { skip }: TestContext) {
  skip(unavailable !== undefined, unavailable);
  scratchCache("python", "models");
  const { base, warnings } = await open({ folders: [folder], download: true });
  if (process.env.CI !== "true") unavailable = warnings.find((warning) => warning.includes("model cannot be loaded"));
  skip(unavailable !== undefined, unavailable);
  expect(warnings).toEqual([]);
  return base;
}

// The ranking was chosen on the first set. The second had no part in that choice.
test.for<[number, string]>([
  [27, "questions.json"],
  [27, "held-out-questions.json"],
])("the right note is in the top 3 for at least %i of the 30 model-labelled %s", async ([least, name], context) => {
  const questions = readQuestions(name);
  const base = await openLocally(join(PACKAGE_ROOT, "knowledge"), context);
  const missed: string[] = [];
  for (const { question, note } of questions) {
    const found = (await base?.search(question, 3)) ?? [];
    if (!found.some(({ source }) => source === `knowledge/${note}`)) missed.push(question);
  }
  await context.annotate(`${questions.length - missed.length} of ${questions.length}. Missed: ${missed.join(" | ")}`);
  expect(questions).toHaveLength(30);
  expect(missed.length, missed.join("\n")).toBeLessThanOrEqual(30 - least);
});

test("a run falls back to the local model when the service has no embeddings", async (context) => {
  const folder = scratchFolder({ "sea.md": "Tides follow the moon.", "land.md": "Wheat ripens in August. 🌾" });
  await openLocally(folder, context);
  const server = await startEmbeddings();
  server.fault = () => ({ status: 404 });

  const { base, warnings } = await open({ folders: [folder], service: server.service });

  expect([base?.embedder, warnings]).toEqual(["Xenova/all-MiniLM-L6-v2", []]);
  expect(await base?.search("When is the harvest?", 1)).toMatchObject([{ text: expect.stringContaining("Wheat") }]);
});

test("a run whose model files are gone says so and downloads nothing", async () => {
  const models = join(scratchCache("python"), "models");
  mkdirSync(models);
  writeFileSync(join(models, "ready-Xenova--all-MiniLM-L6-v2"), "");
  const opened = await open({ folders: [scratchFolder({ "sea.md": "Tides" })] });
  expect(opened).toEqual({ base: undefined, warnings: [expect.stringContaining("model cannot be loaded")] });
});
