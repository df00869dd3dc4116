import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { range } from "es-toolkit/math";
import { describe, expect, it } from "vitest";
import { predict } from "../../src/index.js";
import { CHURN, competition, csv, dice, type Recipe, type Row, round } from "../support/competitions.js";
import { scratchFolder } from "../support/folders.js";
import { cli, opened, retrained, solveBriefly } from "../support/runs.js";

/** Trees cannot find the wave, so whoever knows of it gains much. */
const WAVE: Recipe = {
  row(random) {
    const [a, b] = [round(random.normal()), round(random.normal())];
    return {
      a,
      b,
      code: `${random.pick(["x", "y"])}/${random.whole(900)}`,
      y: round(a + 2 * Math.sin(9 * a + 7 * b) + 0.3 * random.normal()),
    };
  },
  hidden: ["y"],
  description: "Submissions are scored by RMSE.",
};
const WAVE_FEATURE = `def build(train_df, target_df, ctx):
    rows = target_df.copy()
    rows["wave"] = np.sin(9 * rows["a"] + 7 * rows["b"])
    rows["b"] = rows["b"].round()
    return rows
`;
const WAVE_MODEL = `def design(X):
    return np.column_stack([X["a"], X["wave"], np.ones(len(X))])

def fit(X, y, ctx):
    return np.linalg.lstsq(design(X), y, rcond=None)[0]

def predict(model, X, ctx):
    return design(X) @ model
`;

const rowsOf = (file: string): Row[] => parse(readFileSync(file), { columns: true });

/** A model of the user's, in the files of --predictions and in reverse order. */
function predictionFiles(data: string, name: string, guess: (row: Row) => Row): Record<string, string> {
  const file = (table: string) =>
    csv(
      rowsOf(join(data, table))
        .map((row) => ({ id: row.id ?? "", ...guess(row) }))
        .reverse(),
    );
  return { [`${name}.oof.csv`]: file("train.csv"), [`${name}.test.csv`]: file("test.csv") };
}
const halfWave = ({ a, b }: Row) => ({ y: Math.sin(9 * Number(a) + 7 * Number(b)) });

describe("the user's own code", () => {
  it("is measured first in a run of a second, named where it fails, and carried by predict and export", async () => {
    const { folder } = competition(WAVE);
    const own = scratchFolder({
      "wave.py": WAVE_FEATURE,
      "means.py":
        'def build(train_df, target_df, ctx):\n    return target_df["code"].str[0].map(train_df.groupby(train_df["code"].str[0])["y"].mean()).rename("mean")',
      "broken.py": 'def build(train_df, target_df, ctx):\n    return target_df["nope"]',
      "lstsq.py": WAVE_MODEL,
    });
    const features = ["wave.py", "means.py", "broken.py"].map((name) => join(own, name));
    const { result, report, read, submitted } = await solveBriefly(folder, {
      time: 1,
      features,
      model: join(own, "lstsq.py"),
    });

    expect(report).toMatch(/\| wave\.py \| features \|\s+\| \d\d\.\d+% ± \d\.\d+% \| kept/);
    expect(report).toMatch(/\| means\.py \| features \|\s+\| -?\d\.\d+% ± /);
    expect(report).toMatch(/\| lstsq\.py \| model \| 0\.\d+ \| \d\d\.\d+% ± .* \| weight \d/);
    expect(result.warnings.join("\n")).toMatch(/broken\.py, line 2: return target_df\["nope"\]\nKeyError/);
    expect(result.cvScore).toBeLessThan(0.35);

    const out = join(scratchFolder(), "out.csv");
    await predict(result.runDir, join(folder, "test.csv"), { out });
    expect(readFileSync(out, "utf8")).toBe(read("submission/submission.csv"));
    const again = await retrained(result.runDir, folder, "script");
    for (const [row, { y }] of submitted().entries()) expect(Number(again[row]?.y)).toBeCloseTo(Number(y), 3);
  });

  it("is read from a notebook with no LLM, and credited to its cell", async () => {
    const cells = [
      "import numpy as np",
      "df['phase'] = 9 * df.a + 7 * df['b']\ndf['wave'] = np.sin(df.phase)",
      "df['cheat'] = df.y * 2\ndf['other'] = df.age / df.a",
    ];
    const knowledge = scratchFolder({
      "mine.ipynb": JSON.stringify({ cells: cells.map((source) => ({ cell_type: "code", source })) }),
    });
    const { ledger, report } = await solveBriefly(competition(WAVE).folder, { knowledge });
    expect(ledger.all("idea_judged").flatMap(({ source, name }) => (source ? name : []))).toEqual(["phase", "wave"]);
    expect(report).toMatch(/## Knowledge used[\s\S]*mine\.ipynb, cell 2 \| wave/);
  });
});

describe("predictions made elsewhere", () => {
  it("join the blend by id, while predict keeps to what it can make again", async () => {
    const { folder, answers } = competition(WAVE);
    const predictions = scratchFolder(predictionFiles(folder, "half", halfWave));
    const { result, report, submitted } = await solveBriefly(folder, { predictions });

    expect(report).toMatch(/\| half \| predictions \| 1\.\d+ \| \d+\.\d+% ± .* \| (weight [1-9]|in the stack)/);
    const errors = submitted().map(({ y }, row) => (Number(y) - Number(answers[row]?.y)) ** 2);
    expect(Math.sqrt(errors.reduce((a, b) => a + b) / errors.length)).toBeLessThan(1.2);

    const labelled = join(scratchFolder({ "new.csv": csv(answers) }), "new.csv");
    const prediction = await predict(result.runDir, labelled, { out: join(scratchFolder(), "out.csv") });
    expect(prediction.warnings.join()).toContain("the best blend without them");
    expect(prediction.score).toBeGreaterThan(1.2);
    expect(prediction.expectedScore?.value).toBeGreaterThan(1.2);
  });

  it.each<[string, (lines: string[]) => string[], RegExp]>([
    [
      "a stranger's id",
      (lines) => lines.with(1, "9999,0.5"),
      /mine\.oof\.csv has 1 ids that train lacks, such as "9999"/,
    ],
    ["a missing row", (lines) => lines.toSpliced(1, 1), /no prediction for 1 rows of train, such as the id "300"/],
    ["a repeated id", (lines) => lines.with(1, "299,0.5"), /the id "299" more than once/],
    ["a score", (lines) => lines.with(1, "300,3.5"), /3\.5, which is no probability/],
    [
      "another class",
      (lines) => lines.map((line, row) => (row ? line.replace(",0.5", ",maybe") : line)),
      /"maybe", which is no class of "left"/,
    ],
  ])("are refused for %s", async (_, spoil, message) => {
    const { folder } = competition(CHURN);
    const files = predictionFiles(folder, "mine", () => ({ left: 0.5 }));
    const predictions = scratchFolder({
      ...files,
      "mine.oof.csv": spoil(String(files["mine.oof.csv"]).split("\n")).join("\n"),
    });
    await expect(solveBriefly(folder, { predictions })).rejects.toMatchObject({
      code: "PREDICTIONS_UNFIT",
      message: expect.stringMatching(message),
    });
  });
});

it("a week in small: runs are resumed with new work, compared, blended and listed", async () => {
  const { folder } = competition(WAVE);
  const cwd = scratchFolder({ "wave.py": WAVE_FEATURE });
  const command = async (...args: string[]) => {
    const { json, status, stderr } = await cli([...args, "--json"], { cwd });
    return { ...json(), exit: status, stderr };
  };
  const run = (data: string, ...flags: string[]) => command("run", data, "--time", "100s", ...flags);
  const first = await run(folder, "--label", "plain");
  const second = await run(folder, "--seed", "1");
  expect(await command("compare", first.runDir, second.runDir)).toMatchObject({
    isNoise: true,
    settings: [{ name: "seed", first: 0, second: 1 }],
    warnings: [expect.stringContaining("other folds")],
  });

  const resumed = await command("resume", second.runDir, "--features", "wave.py", "--label", "waves");
  const compared = await command("compare", first.runDir, second.runDir);
  expect(compared).toMatchObject({
    better: second.runDir,
    features: { onlySecond: expect.arrayContaining(["wave.py"]) },
  });
  expect(compared.difference.high).toBeLessThan(-0.5);

  const blend = await command("blend", first.runDir, second.runDir, "--label", "all");
  expect(blend).toMatchObject({ status: "finished", warnings: [expect.stringContaining("other folds")] });
  expect(blend.cvScore).toBeLessThan(1.02 * resumed.cvScore);
  expect(blend.expectedScore.high).toBeLessThan(0.6);
  expect(opened(blend).submitted()).toHaveLength(100);
  expect((await command("runs")).runs.map(({ label }: Row) => label)).toEqual(["plain", "waves", "all"]);
  expect(await command("export", blend.runDir)).toMatchObject({ error: { code: "RUN_IS_BLEND" } });

  const peek = scratchFolder(predictionFiles(folder, "peek", ({ y = 0 }) => ({ y })));
  expect((await command("blend", first.runDir, peek)).warnings.join()).toContain(
    "peek.oof.csv looks fitted on its own labels",
  );
  writeFileSync(join(folder, "test.csv"), readFileSync(join(folder, "test.csv"), "utf8").replace("x/", "y/"));
  const other = await run(folder);
  expect(await command("blend", other.runDir, first.runDir)).toMatchObject({ exit: 2, error: { code: "RUNS_UNLIKE" } });
});

describe("outside rows", () => {
  const random = dice(5);
  const withOutside = (label: (x: number, kind: number) => number) => {
    const row = (dice = random) => ({ x: round(dice.normal()), kind: `k${dice.whole(60)}` });
    const effect = (kind: string) => Math.sin(7 * Number(kind.slice(1)));
    const outside = range(3000)
      .map(() => row())
      .map((each) => ({ ...each, y: label(each.x, effect(each.kind)) }));
    const { folder } = competition({
      row(dice) {
        const each = row(dice);
        return { ...each, y: round(each.x + effect(each.kind) + 0.2 * dice.normal()) };
      },
      hidden: ["y"],
      description: WAVE.description,
    });
    return solveBriefly(folder, { extraTrain: join(scratchFolder({ "more.csv": csv(outside) }), "more.csv") });
  };

  it("are not used as they stand where their labels follow another rule, and still serve as columns", async () => {
    const { ledger, report, result } = await withOutside((x, effect) => 5 * effect - 3 * x + 10);
    expect(ledger.all("outside_rows_measured")[0]?.use).not.toBe("plain");
    expect(ledger.all("idea_judged").find(({ name }) => name === "outside_means")?.verdict).toBe("kept");
    expect(report).toMatch(/## Outside rows[\s\S]*not as rows/);
    expect(result.cvScore).toBeLessThan(0.4);
  });

  it("are trained on where they are like train's", async () => {
    const { ledger } = await withOutside((x, effect) => x + effect);
    expect(ledger.all("outside_rows_measured")[0]?.use).not.toBe("unused");
  });
});
