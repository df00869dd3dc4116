import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { range } from "es-toolkit/math";
import { describe, expect, it } from "vitest";
import { predict } from "../../src/index.js";
import { CHURN, competition, dice, round } from "../support/competitions.js";
import { scratchFolder } from "../support/folders.js";
import { solveBriefly } from "../support/runs.js";

describe("a run", () => {
  it("learns from the rows just before each one in time, and predict agrees with the submission", async () => {
    const weather = dice(2);
    const rain = range(601).map(() => round(weather.normal()));
    const { folder } = competition({
      row(random, index) {
        // Train and test interleave in time.
        const hour = 1 + ((index * 7) % 600);
        const when = new Date(Date.UTC(2020, 0, 1, hour)).toISOString().slice(0, 19);
        return { when, rain: Number(rain[hour]), flow: round(Number(rain[hour - 1]) + 0.1 * random.normal()) };
      },
      hidden: ["flow"],
      description: "Scored by RMSE.",
      train: 450,
      test: 150,
    });
    const { result, ledger, submitted } = await solveBriefly(folder);
    expect(ledger.all("idea_judged")).toContainEqual(expect.objectContaining({ name: "neighbours", verdict: "kept" }));
    expect(result.cvScore).toBeLessThan(0.3);

    const out = join(scratchFolder(), "again.csv");
    await predict(result.runDir, join(folder, "test.csv"), { out });
    const again: Record<string, string>[] = parse(readFileSync(out), { columns: true });
    expect(again.map(({ flow }) => Number(flow))).toEqual(
      submitted().map(({ flow }) => expect.closeTo(Number(flow), 4)),
    );
  });

  it("on many rows submits a crude model before it fits the baseline, and then does better", async () => {
    const { folder } = competition({ ...CHURN, train: 15_000 });
    const { ledger } = await solveBriefly(folder, { models: ["linear"] });
    const written = ledger.all("submission_written");
    expect(written[0]?.members).toEqual({ quick_baseline: 1 });
    expect(written.at(-1)?.loss).toBeLessThan(Number(written[0]?.loss));
  });
});
