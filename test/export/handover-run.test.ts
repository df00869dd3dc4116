import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { describe, expect, it } from "vitest";
import { exportRun } from "../../src/export/export-run.js";
import { predict } from "../../src/index.js";
import { CHURN, competition, competitionFiles, csv, type Recipe, type Row, without } from "../support/competitions.js";
import { environmentWith, execute } from "../support/environments.js";
import { scratchFolder } from "../support/folders.js";
import { developersPython, retrained, solveBriefly } from "../support/runs.js";

/** With cells that pandas and a run read differently, and a side table. */
const UNTIDY: Recipe = {
  ...CHURN,
  row: (random, index) => ({
    ...CHURN.row(random, index),
    shop: `s${random.whole(30)}`,
    joined: `${1 + random.whole(28)}/${1 + random.whole(12)}/2020`,
    paid: `$${1 + random.whole(9)},${100 + random.whole(900)}`,
    cover: random.pick(["None", "Part", "Full"]),
    member: random.pick(["TRUE", "FALSE", ""]),
  }),
  files: { "shops.csv": csv(Array.from({ length: 30 }, (_, index) => ({ shop: `s${index}`, staff: index % 7 }))) },
};

const AS_COLLEAGUE = `
import json, sys, warnings
import pandas as pd
import churn

warnings.simplefilter("error")
rows, later = pd.read_csv(sys.argv[1]), pd.read_csv(sys.argv[2])
model = churn.load()
found = {
    "classes": model.classes_.tolist(),
    "chances": model.predict_proba(rows)[:, 1].tolist(),
    "alone": model.predict_proba(rows.tail(1))[0, 1],
    "called": model.predict(rows).tolist(),
    "reason": model.explain(rows.head(1).assign(price=2.5)).iloc[0].to_dict(),
}
for name, changed in {"lacking": rows.drop(columns="price"), "blank": rows.assign(price=None)}.items():
    try:
        model.predict(changed)
    except (ValueError, Warning) as error:
        found[name] = str(error)
model.fit(later.assign(left=later["left"].map({"yes": "no", "no": "yes"}))).save("next")
again = churn.load("next")
found |= {"score": again.cv_score_, "agreement": (again.predict(rows) == found["called"]).mean()}
print(json.dumps(found))
`;

const ZIP = "import sys, zipfile\nwith zipfile.ZipFile('data.zip', 'w') as z: [z.write(name) for name in sys.argv[1:]]";

describe("an export", { timeout: 400_000 }, () => {
  it("has a package that predicts, explains and retrains, and a script for other files", async () => {
    const { folder } = competition(UNTIDY);
    const { result, submitted } = await solveBriefly(folder);
    expect(() => exportRun(result.runDir, scratchFolder(), "pandas")).toThrow("would hide a module");
    expect(() => exportRun(result.runDir, scratchFolder(), "my-model")).toThrow("Python cannot import");
    const source = join(exportRun(result.runDir, scratchFolder(), "churn").out, "package");
    expect(readFileSync(join(source, "pyproject.toml"), "utf8")).not.toMatch(/catboost|xgboost|optuna/);
    expect(readFileSync(join(source, "README.md"), "utf8")).toMatch(
      /Expected AUC.*says "yes" above.*\| price \| number/s,
    );

    // An install needs the network, which only CI is sure to have.
    const [python, env] = process.env.CI
      ? [await environmentWith(source), {}]
      : [await developersPython(), { PYTHONPATH: source }];
    const later = competitionFiles({ ...UNTIDY, seed: 2, train: 420, test: 150 });
    const cwd = scratchFolder(later.files);
    const { stdout, stderr } = await execute(python, ["-c", AS_COLLEAGUE, join(folder, "test.csv"), "train.csv"], {
      cwd,
      env,
    });
    const chances = submitted().map(({ left }) => Number(left));
    expect([JSON.parse(stdout), stderr]).toEqual([
      {
        classes: ["no", "yes"],
        chances: chances.map((chance) => expect.closeTo(chance, 6)),
        alone: expect.closeTo(Number(chances.at(-1)), 6),
        called: chances.map((chance) => (chance > 0.5 ? "yes" : "no")),
        reason: expect.objectContaining({ reason_1: "price", effect_1: expect.toSatisfy((effect) => effect > 0.2) }),
        lacking: expect.stringContaining('lacks "price"'),
        blank: expect.stringContaining('"price" is blank in 100%'),
        score: expect.toSatisfy((score) => score > 0.8),
        agreement: expect.toSatisfy((agreement) => agreement < 0.2),
      },
      "",
    ]);

    // Other rows, with the columns and the sample in other orders, in an archive.
    const reversed = (row: Row) => Object.fromEntries(Object.entries(row).reverse());
    const files = {
      ...later.files,
      "test.csv": csv(later.answers.map((row) => reversed(without(row, "left")))),
      "sample_submission.csv": csv(later.answers.map(({ id = 0 }) => ({ id, left: 0.5 })).reverse()),
    };
    const loose = scratchFolder(files);
    await execute("python3", ["-c", ZIP, ...Object.keys(files)], { cwd: loose });
    const zipped = scratchFolder({ "data.zip": readFileSync(join(loose, "data.zip")) });
    const rows = (await retrained(result.runDir, zipped, "script")).reverse();
    expect(rows.map(({ id }) => Number(id))).toEqual(later.answers.map(({ id }) => id));
    expect(
      rows.filter(({ left }, row) => Number(left) > 0.5 === (later.answers[row]?.left === "yes")).length,
    ).toBeGreaterThan(110);
  });

  it("leaves out a row of totals by its cells, and goes by test's ids when the sample is another file's", async () => {
    const { files } = competitionFiles(CHURN);
    const withTotals = (rows: string | Uint8Array = "") => `${rows}Total,,,\n`;
    const { result } = await solveBriefly(scratchFolder({ ...files, "test.csv": withTotals(files["test.csv"]) }));
    const longer = competitionFiles({ ...CHURN, test: 130 }).files["test.csv"];
    const folder = scratchFolder({ ...files, "test.csv": withTotals(longer) });

    const out = join(scratchFolder(), "out.csv");
    await predict(result.runDir, join(folder, "test.csv"), { out });
    const expected: Record<string, string>[] = parse(readFileSync(out), { columns: true });
    const rows = await retrained(result.runDir, folder, "script");
    expect([rows.length, rows.map(({ id }) => id)]).toEqual([130, expected.map(({ id }) => id)]);
  });

  it.runIf(process.env.CI)("has a short, valid notebook that runs on the libraries of Kaggle's image", async () => {
    const { folder } = competition({
      ...UNTIDY,
      row: (random, index) => ({ ...UNTIDY.row(random, index), w: 1 + random.whole(2) }),
    });
    const [python, { result, submitted, read }] = await Promise.all([
      environmentWith("-r", "test/support/kaggle-image.txt"),
      solveBriefly(folder, { weight: "w", models: "mlp" }),
    ]);
    expect(read("solution.json")).toContain("model.mlp");

    const file = join(exportRun(result.runDir, scratchFolder()).out, "solution.ipynb");
    await execute(python, [
      "-W",
      "error",
      "-c",
      "import nbformat, sys; nbformat.validate(nbformat.read(sys.argv[1], 4))",
      file,
    ]);
    const { cells }: { cells: { source: string[]; metadata: object }[] } = JSON.parse(readFileSync(file, "utf8"));
    const shown = cells.filter(({ metadata }) => !("jupyter" in metadata));
    expect([cells.length - shown.length, shown.flatMap(({ source }) => source).length < 200]).toEqual([1, true]);
    const rows = await retrained(result.runDir, folder, "notebook", python);
    const gaps = submitted().map(({ left }, row) => Math.abs(Number(left) - Number(rows[row]?.left)));
    expect(gaps.filter((gap) => gap < 0.15).length).toBeGreaterThan(90);
  });
});
