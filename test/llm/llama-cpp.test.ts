import { parse } from "csv-parse/sync";
import { expect, it } from "vitest";
import { share } from "../../src/core/lists.js";
import { CHURN, competition } from "../support/competitions.js";
import { solveBriefly } from "../support/runs.js";

// Opt in by naming a llama.cpp server of your own: see docs/llm.md.
const url = process.env.FOLDWISE_TEST_LLAMA_URL;

it.runIf(url)("does no worse with a small real model than with none", { timeout: 900_000 }, async () => {
  const { folder, answers } = competition({
    ...CHURN,
    train: 600,
    test: 2000,
    description: "Scored by accuracy.",
    sample: ({ id = 0 }) => ({ id, left: "no" }),
  });
  const accuracy = async (llm: boolean) => {
    const { read, result } = await solveBriefly(folder, { time: 400, workers: 1, llm }, { LLM_BASE_URL: url ?? "" });
    const rows: { left: string }[] = parse(read("submission/submission.csv"), { columns: true });
    return {
      tokens: result.tokens.output,
      score: share([...rows.entries()], ([index, { left }]) => left === answers[index]?.left),
    };
  };
  const [alone, advised] = [await accuracy(false), await accuracy(true)];
  console.log({ alone, advised });
  expect(advised.tokens).toBeGreaterThan(0);
  const standardError = Math.sqrt((alone.score * (1 - alone.score)) / answers.length);
  expect(advised.score).toBeGreaterThan(alone.score - 2 * standardError);
});
