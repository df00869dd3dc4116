import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { range, sum } from "es-toolkit/math";
import iconv from "iconv-lite";
import { describe, expect, it } from "vitest";
import { Database } from "../../src/competition/reading/database.js";
import { writeDataset } from "../../src/execution/dataset.js";
import { withCompetition } from "../../src/pipeline/load.js";
import { csv, dice, round } from "../support/competitions.js";
import { scratchFolder } from "../support/folders.js";
import { pair, typed } from "../support/tables.js";
import { workbook } from "../support/workbooks.js";

const RMSE = { metric: "rmse" };
const PLAIN = pair({ size: (row) => (row % 17) + 0.5, town: (row) => ["Évry", "Ayr"][row % 2] ?? "" });
const lines = (text: string) => text.trimEnd().split("\n");
const edited = (text: string, edit: (rows: string[]) => string[]) => edit(lines(text)).join("\n");
const cellsOf = (text: string) => lines(text).map((line) => line.split(","));
const picked = (text: string, ...positions: number[]) =>
  cellsOf(text).map((cells) => positions.map((position) => cells[position]).join());

async function expectAsPlain(files: Parameters<typeof typed>[0], overrides = {}, warnings: RegExp[] = []) {
  const [found, clean] = [await typed(files, { ...RMSE, ...overrides }), await typed(PLAIN, RMSE)];
  expect([found.train, found.test, found.labels]).toEqual([clean.train, clean.test, clean.labels]);
  expect(found.warnings).toEqual(warnings.map((warning) => expect.stringMatching(warning)));
}

describe("rows that are no data", () => {
  const totalOf = (position: number) =>
    sum(
      cellsOf(PLAIN["train.csv"])
        .slice(1)
        .map((cells) => Number(cells[position])),
    );

  it.each([
    ["a repeated header", (rows: string[]) => rows.toSpliced(30, 0, rows[0] ?? ""), /row 30 holds the header again/],
    ["totals", (rows: string[]) => [...rows, `Total,,${totalOf(2)},${totalOf(3)},`], /row 61 holds totals/],
    ["totals with no word", (rows: string[]) => [...rows, `,,${totalOf(2)},${totalOf(3)},`], /row 61 holds totals/],
    [
      "subtotals",
      (rows: string[]) => [...rows.toSpliced(20, 0, "Subtotal,,9,9,"), "Grand total,,9,9,"],
      /2 rows .* hold totals/,
    ],
    ["units", (rows: string[]) => rows.toSpliced(1, 0, ",[Hz],[kg],[m],"), /row 1 holds units/],
    ["a note", (rows: string[]) => [...rows, "Source: the ledger,,,,"], /row 61 holds totals or a note/],
  ])("are left out, with a warning: %s", (_, edit, warning) =>
    expectAsPlain({ ...PLAIN, "train.csv": edited(PLAIN["train.csv"], edit) }, {}, [warning]),
  );

  it("include totals and means under names that are text", async () => {
    const files = pair({ id: (row) => `shop ${row}`, noise: (row) => 1 + (row % 5), y: (row) => 100 + (row % 3) });
    const { rows } = await typed(
      { ...files, "train.csv": `${files["train.csv"]}Total,180,6060\nAverage,3,101\n` },
      RMSE,
    );
    expect(rows.train).toBe(60);
  });

  it("do not include an average one with a gap", async () => {
    const files = pair({
      noise: (row) => ["Good", "Poor", "Fair", "Average"][row % 4] ?? "",
      town: (row) => (row % 20 === 19 ? "" : `t${row % 3}`),
    });
    const { rows, warnings } = await typed(files, RMSE);
    expect([rows.train, rows.test, warnings]).toEqual([60, 20, []]);
  });

  it("do not include those of a brand called Total", async () => {
    const { rows, warnings } = await typed(pair({ noise: (row) => ["Total", "Esso", "Aral"][row % 3] ?? "" }), RMSE);
    expect([rows.train, warnings]).toEqual([60, []]);
  });
});

describe("headers", () => {
  it("that differ only in case match exactly, in any order", async () => {
    const files = pair({ t: (row) => row % 5, T: (row) => 100 + (row % 7) });
    const { test } = await typed({ ...files, "test.csv": picked(files["test.csv"], 0, 1, 3, 2).join("\n") }, RMSE);
    expect([test.t?.[0], test.T_2?.[0]]).toEqual([0, 104]);
  });

  it("keep a target apart from a feature that differs from it in case", async () => {
    const files = pair({ Y: (row) => row % 5 });
    const { task, train, submission } = await typed(files, RMSE);
    expect([task.targets.length, train.Y_2?.[4], submission.fields[1]?.name]).toEqual([1, 4, "y"]);
  });

  it.each(["", "Unnamed: 0", "index"])("make no feature of a row counter named %j", async (name) => {
    const counted = (text: string) =>
      edited(text, (rows) => rows.map((row, index) => `${index ? index - 1 : name},${row}`));
    const sample = csv(range(20).map((row) => ({ id: 61 + row, y: 0 })));
    await expectAsPlain({
      "train.csv": counted(PLAIN["train.csv"]),
      "test.csv": counted(PLAIN["test.csv"]),
      "sample_submission.csv": sample,
    });
  });

  it.each([
    ["numbers", (row: number) => `${(row * 7) % 5},${row}.25,${(row * 3) % 11}.5`],
    ["numbers and words", (row: number) => `${row % 9}.5,${["red", "blue"][row % 2]},${row % 2}`],
  ])("that are %s like the rows below are refused", async (_, line) => {
    const table = range(40)
      .map((row) => line(row + 1))
      .join("\n");
    await expect(typed({ "train.csv": table, "test.csv": table })).rejects.toMatchObject({ code: "TABLE_NO_HEADER" });
  });

  it.each(["store,2024-01,2024-02,2024-03", "country,2000,2005,2012", "id,3,5,8"])("may be %s", async (header) => {
    const table = [header, ...range(40).map((row) => `A${row},${row % 9}.5,${row % 7},${row % 4}`)].join("\n");
    expect((await typed({ "all.csv": table }, { target: header.split(",").slice(-1) })).rows.train).toBe(40);
  });

  it("may be as R writes them: one short, and with points for other signs", async () => {
    const files = pair({ "2nd call (min)": (row) => row % 7 });
    const inR = edited(files["test.csv"], (rows) =>
      rows.map((row, index) => (index ? `${index},${row}` : "id,noise,X2nd.call..min.")),
    );
    expect((await typed({ ...files, "test.csv": inR }, RMSE)).test).toEqual((await typed(files, RMSE)).test);
  });

  it("that train and test do not share are pointed out", async () => {
    const { warnings } = await typed(
      { ...PLAIN, "test.csv": PLAIN["test.csv"].replace("size", "area") },
      { ...RMSE, target: ["y"] },
    );
    expect(warnings).toEqual([expect.stringContaining('Only train.csv has "size", and only test.csv has "area"')]);
  });

  it("may hold rowid, which DuckDB has a use for", async () => {
    const folder = scratchFolder(pair({ rowid: (row) => row % 5 }));
    const labels = await withCompetition(folder, RMSE, async (competition, db) => {
      await writeDataset(db, competition, scratchFolder(), { plan: { parts: 2, folds: 2 }, seed: 0 });
      return [await db.column("SELECT target0 FROM roles"), await db.column("SELECT target0 FROM labels")];
    });
    expect(labels[0]).toEqual(labels[1]);
  });

  it("may be 0, 1, 2", async () => {
    const table = ["0,1,2", ...range(40).map((row) => `${row % 9}.5,${row % 7},${row % 2}`)].join("\n");
    expect((await typed({ "all.csv": table }, { target: ["2"] })).rows.train).toBe(40);
  });
});

describe("labels", () => {
  const [features, labels] = [picked(PLAIN["train.csv"], 0, 1, 3, 4).join("\n"), picked(PLAIN["train.csv"], 0, 2)];
  const [header = "", ...rest] = labels;
  const shuffled = [header, ...rest.toReversed()].join("\n");

  it.each([
    { "X_train.csv": features, "y_train.csv": shuffled, "X_test.csv": PLAIN["test.csv"], "y_test.csv": "id,y\n61,1\n" },
    { "train.csv": features, "train_labels.csv": shuffled, "test.csv": PLAIN["test.csv"] },
  ])("%#: in a file of their own are joined on the id", (files) => expectAsPlain(files as Record<string, string>));

  it("are joined on an id of another name", () =>
    expectAsPlain({
      "X_train.csv": features,
      "y_train_latest.csv": shuffled.replace("id", "row"),
      "X_test.csv": PLAIN["test.csv"],
    }));

  it.each([
    ["relapse: 1 = yes, 2 = no.", ["2", "1"], []],
    ["Give the probability that y is 1.", ["2", "1"], []],
    ["Predict relapse.", ["1", "2"], [expect.stringContaining('"2" is taken as the positive class')]],
  ])("1 and 2 have the positive class that this names: %s", async (description, classes, expected) => {
    const { task, warnings } = await typed(
      { ...pair({ y: (row) => 1 + (row % 2) }), "README.md": description },
      { metric: "auc" },
    );
    expect([task.targets[0]?.classes, warnings]).toEqual([classes, expected]);
  });

  it("with no id are matched by position, if there are as many", async () => {
    const bare = picked(PLAIN["train.csv"], 2);
    const files = { "X_train.csv": features, "X_test.csv": PLAIN["test.csv"] };
    await expectAsPlain({ ...files, "y_train.csv": bare.join("\n") }, {}, [/matched by position/]);
    await expect(typed({ ...files, "y_train.csv": bare.slice(0, -1).join("\n") })).rejects.toMatchObject({
      code: "LABELS_UNMATCHED",
    });
  });

  it("are found under a filler in test", async () => {
    const files = {
      ...PLAIN,
      "test.csv": edited(PLAIN["test.csv"], (rows) => rows.map((row, index) => `${row},${index ? -1 : "y"}`)),
    };
    await expectAsPlain({ ...files, "sample_submission.csv": csv(range(20).map((row) => ({ id: 61 + row, y: 0 }))) });
    await expectAsPlain(files, {}, [/"y" is taken as the target/]);
  });

  const flags = (isOn: (row: number, flag: number) => boolean) => ({
    "train.csv": csv(
      range(60).map((id) => ({ id, x: id % 7, red: +isOn(id, 0), amber: +isOn(id, 1), green: +isOn(id, 2) })),
    ),
    "test.csv": csv(range(9).map((row) => ({ id: 60 + row, x: row % 7 }))),
    "sample_submission.csv": csv(range(9).map((row) => ({ id: 60 + row, green: 0.3, red: 0.3, amber: 0.4 }))),
  });

  it("in one-hot columns are one target, unless a row may have several", async () => {
    const { task, labels, submission } = await typed(
      flags((row, flag) => row % 3 === flag),
      { metric: "logloss" },
    );
    expect(task.targets).toMatchObject([{ kind: "multiclass", classes: ["green", "red", "amber"] }]);
    expect([labels.target0?.slice(0, 3), submission.fields.map((field) => "code" in field && field.code)]).toEqual([
      [1, 2, 0],
      [false, 0, 1, 2],
    ]);
    expect(
      (
        await typed(
          flags((row, flag) => row % (flag + 2) === 0),
          { metric: "logloss" },
        )
      ).task.targets,
    ).toHaveLength(3);
  });

  it("of 0 are left out under MAPE, and counted", async () => {
    const { labels, task, warnings } = await typed(pair({ y: (row) => row % 6 }), { metric: "mape" });
    expect([labels.target0?.length, task.lowestLabel, warnings]).toEqual([
      50,
      1,
      [expect.stringContaining("10 rows of train.csv have a label of 0")],
    ]);
  });

  it("that are all blank are called so", async () => {
    await expect(typed(pair({ y: () => "" }), { target: ["y"] })).rejects.toThrow('"y" is empty in train.csv');
  });
});

describe("a sample", () => {
  const sample = (ids: number[]) => ({ "sample_submission.csv": csv(ids.map((id) => ({ id, y: 0 }))) });

  it("with fewer rows than test sets the submission's rows", async () => {
    const { submission, warnings } = await typed({ ...PLAIN, ...sample([63, 61]) }, RMSE);
    expect([submission.order, warnings]).toEqual([[2, 0], [expect.stringContaining("only 2 of the 20 test rows")]]);
  });

  it("with one row for several is refused if train's labels differ within an id", async () => {
    const files = { ...pair({ id: (row) => row >> 2 }), ...sample([15, 16, 17, 18, 19]) };
    await expect(typed(files, RMSE)).rejects.toThrow(/several rows for each "id".*more than one label/);
  });

  it("decides how true and false are spelled", async () => {
    const { task } = await typed(
      { ...pair({ y: (row) => (row % 2 ? "Yes" : "No") }), ...sample(range(20).map((row) => 61 + row)) },
      { metric: "f1" },
    );
    expect(task.targets[0]?.classes).toEqual(["0", "1"]);
  });
});

describe("a number that goes on rising in test", () => {
  const rising = (label: (group: number) => number) => {
    const random = dice(3);
    const ages = range(80).map(() => 20 + random.whole(5000));
    return typed(
      pair({ n: (row) => row >> 2, age: (row) => ages[row >> 2] ?? 0, y: (row) => label(row >> 2) }, {}, { rows: 240 }),
      RMSE,
    );
  };

  it("is a group, and no leak, where each has a label of its own", async () => {
    const random = dice(4);
    const labels = range(80).map(() => round(random.normal()));
    const { validation, warnings } = await rising((group) => labels[group] ?? 0);
    expect([validation.kind, validation.group, warnings]).toEqual(["group", '"n"', []]);
  });

  it("is time where the labels follow it", async () => {
    expect((await rising((period) => period + (period % 3))).validation.kind).toBe("time");
  });
});

describe("a column whose test values are all new", () => {
  it("is neither time nor a group when it is an amount in another unit", async () => {
    const height = (row: number) => 150 + ((row * 7) % 30);
    const files = pair(
      { height, y: (row) => height(row) + (row % 3) },
      { height: (row) => 10 * height(row) },
      { rows: 120 },
    );
    expect((await typed(files, RMSE)).validation.kind).toBe("kfold");
  });

  it("is time when it counts days, even after a gap and out of order", async () => {
    const day = (row: number) => (row < 120 ? (row * 7) % 30 : 42 + (row % 10));
    expect(
      (await typed(pair({ day, y: (row) => day(row) + (row % 3) }, {}, { rows: 120 }), RMSE)).validation.kind,
    ).toBe("time");
  });

  it("is pointed out when it has few levels", async () => {
    const files = pair(
      { colour: (row) => ["red", "green", "blue"][row % 3] ?? "" },
      { colour: (row) => ["rot", "grün", "blau"][row % 3] ?? "" },
    );
    expect((await typed(files, RMSE)).warnings).toEqual([expect.stringContaining('Hardly any value of "colour"')]);
  });
});

describe("a lookup table", () => {
  const SHOPS = range(20).map((shop) => ({ shop, format: ["mall", "street"][shop % 2] ?? "" }));
  const joined = (shops: typeof SHOPS, key = (row: number): string | number => row % 20) =>
    typed({ ...pair({ shop: key }), "shops.csv": csv(shops) }, RMSE);
  const FORMATS = range(60).map((row) => ["mall", "street"][row % 2]);

  it.each([[[...SHOPS, ...SHOPS.slice(3, 4)]], [[...SHOPS, ...SHOPS]]])(
    "%#: with exact copies stays one",
    async (shops) => {
      const { train, warnings } = await joined(shops);
      expect([train.format, warnings]).toEqual([FORMATS, []]);
    },
  );

  it("names a key whose rows differ", async () => {
    const { train, warnings } = await joined([...SHOPS, { shop: 3, format: "kiosk" }]);
    expect([train.format, warnings]).toEqual([FORMATS, [expect.stringContaining('differ for the same "shop": "3"')]]);
  });

  it("finds 7 for 007", async () => {
    expect((await joined(SHOPS, (row) => String(row % 20).padStart(3, "0"))).train.format).toEqual(FORMATS);
  });

  it("counts the keys that it lacks", async () => {
    expect((await joined(SHOPS.slice(2))).warnings).toEqual([
      expect.stringContaining('6 training rows and 2 test rows have a "shop" that shops.csv lacks (such as "0")'),
    ]);
  });
});

describe("copies of a row", () => {
  const random = dice();
  const rows = range(150).map((row) => ({
    a: round(random.normal()),
    b: round(random.normal()),
    y: Number(row % 5 === 0),
  }));
  const own = rows.slice(0, 100);
  const fresh = csv(rows.slice(100).map(({ a, b }) => ({ a, b })));

  it("share a fold, with each class still in every fold", async () => {
    const oversampled = own.flatMap((row) => range(row.y ? 4 : 1).map(() => row));
    const folder = scratchFolder({ "train.csv": csv(oversampled), "test.csv": fresh });
    const { folds } = await withCompetition(folder, { metric: "auc" }, (competition, db) =>
      writeDataset(db, competition, scratchFolder(), { plan: { parts: 5, folds: 5 }, seed: 0 }),
    );
    for (const { train, valid } of folds) {
      const [seen, held] = [train, valid].map((some) => Array.from(some, (row) => oversampled[row]));
      expect([held?.filter((row) => seen?.includes(row)), held?.filter((row) => row?.y).length]).toEqual([[], 16]);
    }
  });

  it("are dropped from outside rows, however those are saved", async () => {
    const outside = csv([...own.slice(0, 30), ...rows.slice(100, 110)])
      .replaceAll(",", ";")
      .replaceAll(".", ",");
    const extraTrain = join(scratchFolder({ "more.csv": outside }), "more.csv");
    const { train, warnings } = await typed(
      { "train.csv": csv(own), "test.csv": fresh },
      { metric: "auc", extraTrain },
    );
    expect(train.a).toEqual(rows.slice(0, 110).map(({ a }) => a));
    expect(warnings).toContain("30 rows of more.csv are copies of training rows, and are left out.");
  });
});

describe("files", () => {
  const sheetOf = (text: string) =>
    cellsOf(text).map((cells) => cells.map((cell) => (Number.isNaN(Number(cell)) ? cell : Number(cell))));

  it("may be workbooks, whose sheet must be named if there are several", async () => {
    const files = {
      "train.xlsx": await workbook({
        Notes: [["Saved in May"]],
        Data: [["Sales"], [], ...sheetOf(PLAIN["train.csv"])],
      }),
      "test.xlsx": await workbook({ Sheet1: sheetOf(PLAIN["test.csv"]) }),
    };
    await expectAsPlain(files, { sheet: "Data" });
    await expect(typed(files)).rejects.toThrow(/several sheets.*"Notes", "Data".*--sheet/);
    await expect(typed(files, { sheet: "Dta" })).rejects.toMatchObject({ code: "SHEET_NOT_FOUND" });
    await expect(typed({ ...files, "train.xlsx": "no workbook" })).rejects.toMatchObject({ code: "TABLE_UNREADABLE" });
  });

  it.each(["windows-1252", "utf-16"])("may be in %s, once that is said", async (encoding) => {
    const files = Object.fromEntries(Object.entries(PLAIN).map(([name, text]) => [name, iconv.encode(text, encoding)]));
    await expectAsPlain(files, { encoding });
    await expect(typed(files)).rejects.toThrow(/not UTF-8.*--encoding/);
    await expect(typed(files, { encoding: "klingon" })).rejects.toMatchObject({ code: "SETTING_INVALID" });
  });

  it("may have bare quotes between tabs", async () => {
    const tabbed = (text: string) => text.replaceAll(",", "\t").replaceAll("Ayr", '"Hi" he said');
    const { train } = await typed(
      { "train.tsv": tabbed(PLAIN["train.csv"]), "test.tsv": tabbed(PLAIN["test.csv"]) },
      RMSE,
    );
    expect(train.town?.slice(0, 2)).toEqual(["Évry", '"Hi" he said']);
  });

  it("lose no rows between two stray quotes between tabs", async () => {
    const train = PLAIN["train.csv"]
      .replaceAll(",", "\t")
      .replace("Évry", '"open')
      .replace(/Ayr\n$/, 'size 5"\n');
    expect((await typed({ "train.tsv": train, "test.csv": PLAIN["test.csv"] }, RMSE)).rows.train).toBe(60);
  });

  it("have a number column for each place of a Parquet list", async () => {
    const [folder, db] = [scratchFolder(), await Database.open()];
    await db.copyToParquet(
      "SELECT [range % 7 + 0.5, -range % 5]::DOUBLE[] AS v, range % 11 AS y FROM range(30)",
      join(folder, "all.parquet"),
    );
    db.close();
    const found = await withCompetition(folder, { ...RMSE, target: ["y"] }, (_, tables) =>
      tables.columns('SELECT "v[1]", "v[2]" FROM train LIMIT 2'),
    );
    expect(found).toEqual([
      [0.5, 1.5],
      [0, -1],
    ]);
  });

  it.each(["\n62,1,1,1,Ayr\n", ""])("%#: with a 40 MiB row get the row limit's message", async (after) => {
    const train = `${PLAIN["train.csv"]}61,1,1,1,${"x".repeat(40 * 2 ** 20)}${after}`;
    await expect(typed({ ...PLAIN, "train.csv": train })).rejects.toThrow(/limit of 2 MiB a row/);
  });

  it("that are gzipped are refused if they expand too far, or are cut short", async () => {
    const block = gzipSync(`1,${"0".repeat(2 ** 20)}\n`.repeat(8));
    const withTrain = (bytes: Buffer) => typed({ "train.csv.gz": bytes, "test.csv": PLAIN["test.csv"] });
    await expect(withTrain(Buffer.concat([gzipSync("a,y\n"), ...range(130).map(() => block)]))).rejects.toThrow(
      /expands to more than 1 GiB/,
    );
    await expect(withTrain(gzipSync(PLAIN["train.csv"]).subarray(0, -40))).rejects.toMatchObject({
      code: "TABLE_UNREADABLE",
    });
  });
});
