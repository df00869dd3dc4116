import { range } from "es-toolkit/math";
import { describe, expect, it } from "vitest";
import { dice } from "../support/competitions.js";
import { pair, typed } from "../support/tables.js";

type Cells = (row: number) => string | number;

/** A column `x` of 60 training rows and 20 test rows, typed. */
async function column(train: Cells, test: Cells = train, separator = ",") {
  const found = await typed(pair({ x: train }, { x: test }, { separator }), { metric: "rmse" });
  const kind = found.columns.find(({ name }) => name === "x")?.kind;
  return { ...found, kind, train: found.train.x ?? [], test: found.test.x ?? [] };
}

async function target(y: Cells, options: { separator?: string; metric?: string; rows?: number } = {}) {
  const { task, labels, warnings } = await typed(pair({ y }, {}, options), { metric: options.metric ?? "rmse" });
  return { classes: task.targets[0]?.classes, labels: labels.target0 ?? [], warnings };
}

const cycle =
  (...values: (string | number)[]): Cells =>
  (row) =>
    values[row % values.length] ?? "";
const oddAt =
  (odd: string, usual: Cells): Cells =>
  (row) =>
    row === 7 ? odd : usual(row);
const utc = (iso: string) => Date.parse(`${iso}Z`) / 1000;

describe("one odd cell", () => {
  it.each(["TBD", "#REF!", "unknown", "9999999999999999", "inf", "-1e300", "see note"])(
    "%s leaves a column of few numbers a number, and is named",
    async (odd) => {
      const { kind, train, warnings } = await column(oddAt(odd, cycle(1, 2, 3)));
      expect([kind, train.slice(5, 9)]).toEqual(["number", [3, 1, null, 3]]);
      expect(warnings).toEqual([expect.stringContaining(`1 of its cells (such as "${odd}")`)]);
    },
  );

  it("with a leading zero makes no code of a number, though many do", async () => {
    expect((await column(oddAt("05", cycle(10, 25, 31)))).train[7]).toBe(5);
    expect((await column(cycle("01067", "80331", "04109"))).kind).toBe("category");
  });

  it("leaves dates dates", async () => {
    const { kind, train } = await column(oddAt("TBD", cycle("2024-01-05", "2024-02-05")));
    expect([kind, train[7]]).toEqual(["datetime", null]);
  });

  it("is a level when it is common", async () => {
    expect((await column(cycle(0, 1, 2, "3+"))).train.slice(2, 4)).toEqual(["2", "3+"]);
  });

  it("in the target is named, and its row left out", async () => {
    const { classes, labels, warnings } = await target(oddAt("TBD", (row) => row + 0.5));
    expect([classes, labels.length, labels[7]]).toEqual([[], 59, 8.5]);
    expect(warnings).toContainEqual(expect.stringContaining('is "TBD" in 1 of the rows'));
  });

  it("of nines in the target is pointed out", async () => {
    expect((await target(oddAt("-999", (row) => row % 9))).warnings).toEqual([expect.stringContaining("reaches -999")]);
  });
});

describe("numbers", () => {
  it.each([
    ["\t", ["0,180", "0,582", "1,250"], [0.18, 0.582, 1.25]],
    [";", ["540", "1.742", "2.520", "87", "999"], [540, 1742, 2520, 87, 999]],
    [";", ["1,5", "2.000,25", "3"], [1.5, 2000.25, 3]],
    [",", ["1.742", "2.520", "3.001"], [1.742, 2.52, 3.001]],
    [",", ["1,742", "540", "12,000.5"], [1742, 540, 12_000.5]],
    [",", ["EUR 7.50", "8.25 EUR", "€1,200.00"], [7.5, 8.25, 1200]],
    [";", ["7,50 kr", "1 200,00 kr", "kr 3"], [7.5, 1200, 3]],
  ])("%j %j are read alike as a feature and as the target, with no doubt", async (separator, cells, values) => {
    const [feature, label] = [
      await column(cycle(...cells), undefined, separator),
      await target(cycle(...cells), { separator }),
    ];
    expect([feature.train.slice(0, cells.length), label.labels.slice(0, cells.length)]).toEqual([values, values]);
    expect([...feature.warnings, ...label.warnings]).toEqual([]);
  });

  it.each([
    [";", ["1.742", "2.521", "3.118"]],
    ["\t", ["1,742", "2,521", "3,118"]],
    [",", ["540", "1.742", "2.520", "87", "999"]],
  ])("%j %j are a doubt that is named", async (separator, cells) => {
    expect((await target(cycle(...cells), { separator })).warnings).toEqual([
      expect.stringMatching(/In "y" of train.csv, the mark in "1.742" could part thousands or decimals/),
    ]);
  });

  it.each([[["3.271", "1.100", "2", "5", "9.979", "3"]], [["1,446", "2.071", "540"]]])(
    "%j in the target are a doubt too",
    async (cells) => {
      expect((await target(cycle(...cells), { separator: ";" })).warnings).toEqual([
        expect.stringContaining("could part thousands"),
      ]);
    },
  );

  it("with one unit are numbers, and those with another are counted", async () => {
    const { train, test, warnings } = await column((row) => `${row - 2},5 °C`, cycle("-4,5°C", "7", "50 °F"), ";");
    expect([train.slice(0, 3), test.slice(0, 3)]).toEqual([
      [-2.5, -1.5, 0.5],
      [-4.5, 7, null],
    ]);
    expect(warnings).toEqual([expect.stringContaining('such as "50 °F"')]);
  });

  it("in percent keep one that lost its sign", async () => {
    expect((await column(oddAt("0.8", (row) => `${row % 30}%`))).train[7]).toBe(0.8);
  });

  it("in two currencies are a doubt too", async () => {
    expect((await column(cycle("EUR 7", "USD 8", "€9"))).warnings).toEqual([expect.stringContaining('"EUR", "USD"')]);
  });

  it.each([
    [
      ["7%", "35%"],
      ["0.07", "0.35"],
      [7, 35],
    ],
    [
      ["7%", "35%"],
      ["7", "35"],
      [7, 35],
    ],
    [
      ["0.07", "0.35"],
      ["7%", "35 %"],
      [0.07, 0.35],
    ],
    [
      ["7%", "35%", "7%", "0.35"],
      ["0.07", "35%"],
      [7, 35],
    ],
  ])("%j in train and %j in test are one scale", async (ours, theirs, values) => {
    const { train, test } = await column(cycle(...ours), cycle(...theirs));
    expect([train.slice(2, 4), test.slice(0, 2)]).toEqual([values, values]);
  });

  it("stay numbers when only test has words, and those are counted", async () => {
    const { kind, warnings } = await column(
      (row) => row + 0.5 * (row % 3),
      (row) => `${row} kg`,
    );
    expect([kind, warnings]).toEqual(["number", [expect.stringContaining("20 of its cells")]]);
  });

  it("are no dates for their range alone, but are when they follow the clock", async () => {
    const random = dice();
    expect((await column(() => 7e8 + random.whole(1.3e9))).kind).toBe("number");
    expect(
      (await column(() => 1.6e9 - (1.6e9 % 86_400) + 86_400 * random.whole(900) + 32_400 + random.whole(20_000))).kind,
    ).toBe("datetime");
  });
});

describe("levels", () => {
  it.each([
    [
      ["True", "False"],
      ["1", "0"],
    ],
    [
      ["Yes", "No"],
      ["Y", "N"],
    ],
    [
      ["ja", "nein"],
      ["TRUE", "FALSE"],
    ],
    [
      ["M", "F"],
      ["m", "f"],
    ],
    [
      ["Leeds", "York"],
      ["LEEDS", "york"],
    ],
    [
      ["11", "X"],
      ["11.0", "X"],
    ],
    [
      ["007", "120"],
      ["7", "120"],
    ],
    [
      [1, 0],
      ["true", "false"],
    ],
  ])("%j in train are %j in test", async (ours, theirs) => {
    const { test, warnings } = await column(cycle(...ours), cycle(...theirs));
    expect([test.slice(0, 2), warnings]).toEqual([ours, []]);
  });

  it("that are letters among other letters are not true and false", async () => {
    expect((await column(cycle("N", "T", "Y", "F", "S"))).train.slice(0, 5)).toEqual(["N", "T", "Y", "F", "S"]);
  });

  it("that differ in case and are both common stay apart, with a warning", async () => {
    const { train, warnings } = await column(cycle("AA", "Aa", "aa"));
    expect([train.slice(0, 3), warnings]).toEqual([
      ["AA", "Aa", "aa"],
      [expect.stringContaining('"x" has the levels')],
    ]);
  });

  it.each([
    [["Yes", "No", "no", "Maybe", "No"], ["Maybe", "No", "Yes"], 60],
    [["True", "0", "1", "False", "True", "False"], ["False", "True"], 60],
    [["Yes", "No", "Yes.", "No", "Yes", "NO!"], ["No", "Yes"], 60],
    [["1", "2", "1.0", "1"], ["1", "2"], 60],
    [["4.1", "4.2", "4.3", "4.4", "4.10"], ["4.1", "4.10", "4.2", "4.3", "4.4"], 60],
    [["cat", "dog", "N/A", "NA", "None"], ["None", "cat", "dog"], 36],
    [["EU", "NA", "AS"], ["AS", "EU", "NA"], 60],
  ])("%j are the classes %j", async (cells, expected, rows) => {
    const { classes, labels } = await target(cycle(...cells), { metric: "accuracy" });
    expect([classes, labels.length]).toEqual([expected, rows]);
  });

  it("that are filled only where they change are pointed out", async () => {
    expect((await column((row) => (row % 10 ? "" : `region${row / 10}`), cycle("region1", ""))).warnings).toEqual([
      expect.stringContaining("as merged cells are"),
    ]);
  });

  it("names a class of one row", async () => {
    expect((await target(oddAt("eel", cycle("cat", "dog")), { metric: "accuracy" })).warnings).toEqual([
      expect.stringContaining('only one row of the class "eel"'),
    ]);
  });
});

describe("dates", () => {
  it("are read in every spelling", async () => {
    const spelled = {
      "2010Q2": "2010-04-01T00:00",
      "Q3 2010": "2010-07-01T00:00",
      "2010-Q4": "2010-10-01T00:00",
      "1Q10": "2010-01-01T00:00",
      "2010H2": "2010-07-01T00:00",
      "2010-W14": "2010-04-05T00:00",
      "2010-W14-3": "2010-04-07T00:00",
      "2010M01": "2010-01-01T00:00",
      "2010m11": "2010-11-01T00:00",
      "Jan-10": "2010-01-01T00:00",
      "March 2011": "2011-03-01T00:00",
      "2011-Mar": "2011-03-01T00:00",
      "07/2024": "2024-07-01T00:00",
      "1 Sept 2024": "2024-09-01T00:00",
      "Wed, 2nd of October 2024": "2024-10-02T00:00",
      "May 5, 2020 at 9:30 a.m.": "2020-05-05T09:30",
      "01JAN2010": "2010-01-01T00:00",
      "3/13/2024 1:05PM": "2024-03-13T13:05",
      "3/13/24 12:05:09 AM": "2024-03-13T00:05:09",
      "3/13/2024 13:05:01.250": "2024-03-13T13:05:01.250",
      "2024-03-13 1:05 PM": "2024-03-13T13:05",
      "2024-03-13T13:05:01,5Z": "2024-03-13T13:05:01.500",
      "2024/03/13 13:05:01 +0100": "2024-03-13T13:05:01",
      "20240313": "2024-03-13T00:00",
    };
    const cells = Object.keys(spelled);
    const { train, warnings } = await column(cycle(...cells));
    expect(Object.fromEntries(cells.map((cell, row) => [cell, train[row]]))).toEqual(
      Object.fromEntries(Object.entries(spelled).map(([cell, iso]) => [cell, utc(iso)])),
    );
    expect(warnings).toEqual([]);
  });

  it.each([
    (quarter: number) => `${2000 + (quarter >> 2)}Q${1 + (quarter % 4)}`,
    (month: number) => `${["Jan", "Jul"][month % 2]}-${String(month >> 1).padStart(2, "0")}`,
  ])("%#: of periods give folds by time", async (period) => {
    expect((await column((row) => period(row >> 1))).validation.kind).toBe("time");
  });

  it("keep the hour as written across summer time", async () => {
    const { train, test, columns } = await column(
      cycle("2023-10-01T08:00:00+02:00", "2023-10-02T08:00:00+02:00"),
      cycle("2023-11-01T08:00:00+01:00"),
    );
    expect([train[0], test[0]]).toEqual([utc("2023-10-01T08:00"), utc("2023-11-01T08:00")]);
    expect(columns.map(({ name }) => name)).not.toContain("instant(x)");
  });

  it("with two-digit years stay in one stretch in the past", async () => {
    const { train } = await column((row) => `15/06/${String((45 + row) % 100).padStart(2, "0")}`, cycle("15/06/70"));
    expect([train[0], train[59]]).toEqual([utc("1945-06-15T00:00"), utc("2004-06-15T00:00")]);
  });

  it("that cannot be read are pointed out when test's are later", async () => {
    expect((await column((row) => `FY${1990 + (row >> 2)}`)).warnings).toContainEqual(
      expect.stringContaining('"x" seems to hold dates'),
    );
  });

  it("are not made of a month and a day", async () => {
    expect((await column((row) => `Jan-${String(1 + (row % 31)).padStart(2, "0")}`)).kind).toBe("category");
  });
});

describe("a wide table", () => {
  it("is typed as a narrow one is", async () => {
    const untidy: Record<string, Cells> = {
      amount: oddAt("TBD", (row) => ` ${row % 13}.5 `),
      day: (row) => `${13 + (row % 9)}/0${1 + (row % 7)}/2021`,
      town: cycle("Ayr", "ayr ", "Ely", "", "Ayr"),
      rare: (row) => (row % 30 === 3 ? "$4" : ""),
    };
    const padding = Object.fromEntries(
      range(150).map((index): [string, Cells] => [`p${index}`, (row) => (row * index) % 7]),
    );
    const [narrow, wide] = [
      await typed(pair(untidy), { metric: "rmse" }),
      await typed(pair({ ...padding, ...untidy }), { metric: "rmse" }),
    ];
    expect([narrow.trainText.isPacked, wide.trainText.isPacked]).toEqual([false, true]);
    expect(narrow.train.amount?.slice(6, 8)).toEqual([6.5, null]);
    expect(wide).toMatchObject({
      train: narrow.train,
      test: narrow.test,
      labels: narrow.labels,
      warnings: narrow.warnings,
    });
    expect(wide.profile.columns).toEqual(expect.arrayContaining(narrow.profile.columns));
  });
});
