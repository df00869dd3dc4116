import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { range } from "es-toolkit/math";
import { describe, expect, it } from "vitest";
import { mean, share } from "../../src/core/lists.js";
import { type PredictOptions, predict } from "../../src/index.js";
import { CHURN, competition, csv, dice, type Row, round, without } from "../support/competitions.js";
import { scratchFolder } from "../support/folders.js";
import { cli, solveBriefly } from "../support/runs.js";

async function predicted(run: string, given: readonly Row[], options: Partial<PredictOptions> = {}) {
  const folder = scratchFolder({ "new.csv": csv(given) });
  const out = join(folder, "out.csv");
  const prediction = await predict(run, join(folder, "new.csv"), { out, ...options });
  return { ...prediction, written: parse(readFileSync(out), { columns: true }) as Record<string, string>[] };
}

describe("new rows", () => {
  it("score as promised where the size of their group is the signal, or are said to be too few", async () => {
    const random = dice();
    const parties = (first: number, count: number) =>
      range(first, first + count).flatMap((party) => {
        const size = 1 + random.whole(12);
        return range(size).map(() => ({
          party: `p${party}`,
          x: round(random.normal()),
          y: round(2 * size + random.normal()),
        }));
      });
    const graph = [
      { id: "data", type: "data.table" },
      { id: "size", type: "features.frequency", inputs: ["data"], params: { columns: ["party"] } },
      { id: "model", type: "model.lightgbm", inputs: ["size"] },
    ];
    const folder = scratchFolder({ "train.csv": csv(parties(0, 150)) });
    const options = { target: "y", metric: "rmse", validation: "group:party", baseline: { graph } };
    const { result } = await solveBriefly(join(folder, "train.csv"), options);

    const fresh = parties(1000, 80);
    const whole = await predicted(result.runDir, fresh);
    expect(whole).toMatchObject({ warnings: [], scoredRows: fresh.length, expectedScore: result.expectedScore });
    expect([result.expectedScore?.value, whole.score]).toEqual([expect.closeTo(1.05, 0), expect.closeTo(1.05, 0)]);
    const thinned = fresh.filter((_, row) => row % 8 === 0);
    expect((await predicted(result.runDir, thinned)).warnings).toEqual([
      expect.stringContaining('too small for "party"'),
    ]);
  });

  it("of a later period score as promised, though a customer's count of all rows would give away who stays", async () => {
    const random = dice();
    const all = range(500).flatMap((customer) => {
      const [first, months] = [random.whole(24) - 4, 1 + random.whole(8)];
      return range(months).map((age) => ({
        customer: `c${customer}`,
        month: first + age,
        x: round(random.normal()),
        stays: months - age - 1,
      }));
    });
    const graph = [
      { id: "data", type: "data.table" },
      { id: "rows", type: "features.frequency", inputs: ["data"], params: { columns: ["customer"] } },
      { id: "place", type: "features.temporal", inputs: ["data"], params: { key: "customer" } },
      { id: "model", type: "model.lightgbm", inputs: ["rows", "place"] },
    ];
    const folder = scratchFolder({ "train.csv": csv(all.filter(({ month }) => month >= 0 && month < 18)) });
    const options = { target: "stays", metric: "rmse", validation: "time:month", baseline: { graph } };
    const { result, ledger } = await solveBriefly(join(folder, "train.csv"), options);

    // Counting all rows would tell the months to come exactly, where they vary by about 2.
    expect(ledger.all("baseline_reproduced")[0]?.score).toBeGreaterThan(1.6);
    const later = all.filter(({ month }) => month === 18 || month === 19);
    expect((await predicted(result.runDir, later)).score).toBeLessThan(Number(result.expectedScore?.high) + 0.2);
  });

  it("get probabilities under a metric of labels, a threshold, reasons and their own columns", async () => {
    const { folder, answers } = competition({ ...CHURN, sample: undefined, train: 600, test: 200 });
    const { result, submitted, report } = await solveBriefly(folder, { metric: "accuracy" });
    const options = { proba: true, threshold: 0.2, explain: true, keep: "Months,left" };
    const { written, warnings, score } = await predicted(result.runDir, answers, options);

    const reasons = ["1", "2", "3"].flatMap((rank) => [`reason_${rank}`, `effect_${rank}`]);
    expect(Object.keys(written[0] ?? {})).toEqual(["id", "no", "yes", "left", ...reasons, "months", "left_given"]);
    expect(written.map(({ yes }) => (Number(yes) > 0.5 ? "yes" : "no"))).toEqual(submitted().map(({ left }) => left));
    expect(written.every(({ yes, left }) => Number(yes) >= 0.2 === (left === "yes"))).toBe(true);
    expect([warnings, score]).toEqual([
      [],
      mean(submitted().map(({ left }, row) => Number(left === answers[row]?.left))),
    ]);
    const dear = written.filter((_, row) => Number(answers[row]?.price) > 1);
    expect(share(dear, (row) => row.reason_1 === "price" && Number(row.effect_1) > 0)).toBeGreaterThan(0.9);

    // Price has a strong effect, the plan a weaker one, and the months none.
    expect(report).toMatch(/\| price \| \d{2,3}\.\d% .*\n\| plan \| \d\d\.\d% .*\n\| months \| -?[0-2]\.\d% /);
    expect(report).toMatch(/\| price \| chance of yes \|\n.*\n\| -\S+ \| 0\.[01]\d* \|\n(.*\n){7}\| \S+ \| 0\.9\d* \|/);
    expect(report).toContain("| threshold | rows called | precision | recall | lift |");

    const file = join(scratchFolder({ "new.csv": csv(answers.slice(0, 5)) }), "new.csv");
    const command = ["predict", result.runDir, file, "--out", `${file}.out`];
    expect((await cli(command)).stdout).toMatch(
      /accuracy on the 5 rows with a label: \S+ The run expected 0\.\d+ \(90%/i,
    );
    expect((await cli([...command, "--threshold", "30"])).stderr).toContain("--threshold is not a probability");
    expect((await cli([...command, "--keep", "nothing"])).stderr).toContain('has no column "nothing"');
    expect((await cli([...command, "--data", folder])).stderr).toContain("this run joined none");
  });

  it("get a probability for each grade", async () => {
    const { folder, answers } = competition({
      hidden: ["grade"],
      row(random) {
        const x = round(random.uniform());
        return {
          x,
          z: random.whole(9),
          grade: Math.min(3, Math.max(1, Math.round(0.5 + 3 * x + 0.2 * random.normal()))),
        };
      },
    });
    const { result } = await solveBriefly(folder, { metric: "qwk" });
    const { written } = await predicted(result.runDir, answers, { proba: true });
    expect(mean(written.map((row, index) => Number(row[String(answers[index]?.grade)])))).toBeGreaterThan(0.7);
    expect(written.map((row) => Number(row[1]) + Number(row[2]) + Number(row[3]))).toEqual(
      written.map(() => expect.closeTo(1, 6)),
    );
  });

  it("that match nothing in a side table are named, until a newer one is given", async () => {
    const random = dice();
    const customers = range(200).map((index) => ({ customer: `c${index}`, income: round(random.normal()) }));
    const orders = (first: number) =>
      range(300).map((id) => {
        const { customer = "", income = 0 } = customers[first + random.whole(100)] ?? {};
        return { id: 1000 * first + id, customer, size: random.whole(9), spent: round(5 * income + random.normal()) };
      });
    const [train, known, strangers] = [orders(0), orders(0), orders(100)];
    const folder = scratchFolder({
      "train.csv": csv(train),
      "test.csv": csv(known.map((row) => without({ ...row, id: row.id + 500 }, "spent"))),
      "customers.csv": csv(customers.slice(0, 100)),
    });
    const { result } = await solveBriefly(folder, { metric: "rmse" });

    const stale = await predicted(result.runDir, strangers);
    expect(stale.warnings[0]).toMatch(/^"customer" matches nothing in customers.csv for 100% of the rows/);
    const data = scratchFolder({
      "Customers.csv": csv(customers.map(({ customer, income }) => ({ Income: income, customer }))),
    });
    const fresh = await predicted(result.runDir, strangers, { data });
    expect(fresh.warnings.filter((warning) => warning.includes("matches nothing"))).toEqual([]);
    expect([Number(stale.score) > 4, Number(fresh.score) < 2]).toEqual([true, true]);
    await expect(predicted(result.runDir, strangers, { proba: true })).rejects.toThrow("--proba needs classes");
  });
});
