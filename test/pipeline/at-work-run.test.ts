import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { range } from "es-toolkit/math";
import { expect, it } from "vitest";
import { exportRun } from "../../src/export/export-run.js";
import { predict } from "../../src/index.js";
import { csv, dice, type Row, round } from "../support/competitions.js";
import { execute } from "../support/environments.js";
import { scratchFolder } from "../support/folders.js";
import { developersPython, retrained, solveBriefly } from "../support/runs.js";
import { day, type Purchase, shop } from "../support/shop.js";

const target = "churned";

const WITH_FRESH_TABLES = `
import json, sys
import pandas as pd
import foldwise_model

tables = {name: pd.read_csv(f"{sys.argv[1]}/{name}.csv") for name in ("orders", "items", "products")}
foldwise_model.load().use_tables(tables).save(sys.argv[2])
print(json.dumps(foldwise_model.load(sys.argv[2]).predict_proba(pd.read_csv(f"{sys.argv[1]}/customers.csv"))[:, 1].tolist()))
`;

it("finds a signal that is planted in products, and predicts from fresh tables", async () => {
  const likesWine = (own: Purchase[], asOf: number) => {
    const earlier = own.filter(({ on }) => on < asOf);
    return earlier.filter(({ kind }) => kind === "wine").length > 0.25 * earlier.length;
  };
  const dump = scratchFolder(shop(likesWine).files);
  const { result, report, submitted } = await solveBriefly(dump, { target });
  expect(result.cvScore).toBeGreaterThan(0.97);
  expect(report).toMatch(/\| shares in items \|.*\| kept/);

  const fresh = scratchFolder(shop(likesWine, 200, 2).files);
  const out = join(scratchFolder(), "out.csv");
  expect((await predict(result.runDir, join(fresh, "customers.csv"), { out, data: fresh })).score).toBeGreaterThan(
    0.97,
  );
  const cwd = join(exportRun(result.runDir, scratchFolder()).out, "package");
  const { stdout } = await execute(
    await developersPython(),
    ["-c", WITH_FRESH_TABLES, fresh, join(scratchFolder(), "saved")],
    { cwd },
  );
  const said: Row[] = parse(readFileSync(out), { columns: true });
  expect(JSON.parse(stdout)).toEqual(said.map(({ churned }) => expect.closeTo(Number(churned), 4)));
  expect(await retrained(result.runDir, dump, "script")).toHaveLength(submitted().length);

  const nextYear = join(scratchFolder({ "new.csv": csv([{ id: 1, as_of: day(900), age: 30 }]) }), "new.csv");
  expect((await predict(result.runDir, nextYear, { out })).warnings.join()).toContain(
    "well after the last event in orders.csv",
  );
});

it.each([undefined, "stratified"])(
  "promises nothing where only later events hold the signal, with the folds %s",
  async (validation) => {
    const { files } = shop(
      (own, asOf) =>
        own.findLast(({ on }) => on >= asOf)?.kind === "wine" || own.findLast(({ on }) => on >= asOf)?.kind === "tea",
    );
    const { result } = await solveBriefly(scratchFolder(files), { target, validation });
    expect(result.joins).toHaveLength(3);
    expect(result.expectedScore?.value).toBeLessThan(0.62);
  },
);

it("scores snapshots by time, with known and new entities apart, and leaves a gap", async () => {
  const random = dice();
  const people = range(900).map((id) => ({
    id,
    first: Math.floor(id / 150),
    luck: random.normal(),
    x: round(random.normal()),
  }));
  const rows = range(6).flatMap((month) =>
    people
      .filter(({ first }) => first <= month)
      .map(({ id, luck, x }) => ({ customer: id, month: day(31 * month), x, churned: Number(x + 1.5 * luck > 0) })),
  );
  const file = join(scratchFolder({ "rows.csv": csv(rows) }), "rows.csv");
  const { result, read, report } = await solveBriefly(file, { target, gap: "45d" });

  const { entities, baselineByTime, baselineOnRandomFolds } = result.splitScores ?? {};
  expect(entities?.known.score).toBeGreaterThan(0.9);
  expect(entities?.new.score).toBeLessThan(0.82);
  expect(baselineOnRandomFolds).toBeGreaterThan(Number(baselineByTime) + 0.03);
  expect(report).toMatch(/Random folds would have promised 0\.\d+; --validation kfold/);
  const roles: Row[] = parse(read("predictions/folds.csv"), { columns: true });
  const roleIn = (month: number) => roles[rows.findIndex((row) => row.month === day(31 * month))]?.fold_1;
  expect([3, 4, 5].map(roleIn)).toEqual(["train", "", "valid"]);
});
