import { stringify } from "csv-stringify/sync";
import { range } from "es-toolkit/math";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { csv } from "../support/competitions.js";
import { typed } from "../support/tables.js";

const ROWS = range(40).map((row) => ({
  id: row + 1,
  "unit price": row === 3 ? null : 1000.25 + row,
  sold: new Date(Date.UTC(2023, row % 12, 1 + ((7 * row) % 28))),
  town: ["Ayr", "Ely", "Rye"][row % 3] ?? "",
  won: row % 2,
}));

interface Habits {
  separator: string;
  point: string;
  blank: string;
  date: (iso: string[]) => string;
  header: (name: string) => string;
  above: string;
  ending: string;
  isReversed: boolean;
}
const CLEAN: Habits = {
  separator: ",",
  point: ".",
  blank: "",
  date: (parts) => parts.join("-"),
  header: (name) => name,
  above: "",
  ending: "\n",
  isReversed: false,
};

function saved(rows: object[], { separator, point, blank, date, header, above, ending, isReversed }: Habits): string {
  const cell = (value: unknown) => {
    if (value instanceof Date) return date(value.toISOString().slice(0, 10).split("-"));
    return value === null ? blank : String(value).replace(".", point);
  };
  const records = [Object.keys(rows[0] ?? {}).map(header), ...rows.map((row) => Object.values(row).map(cell))];
  return (
    above.replaceAll("\n", ending) +
    stringify(isReversed ? records.map((record) => record.toReversed()) : records, {
      delimiter: separator,
      record_delimiter: ending,
    })
  );
}

const filesIn = (train: Habits, test: Habits) => ({
  "train.csv": saved(ROWS, train),
  "test.csv": saved(
    ROWS.map(({ won: _, ...row }) => row),
    test,
  ),
});

describe("files as people save them", () => {
  const habits: fc.Arbitrary<Habits> = fc
    .record({
      style: fc.constantFrom([",", "."], [";", ","], ["\t", "."], [";", "."], ["|", "."]),
      blank: fc.constantFrom("", "NA", "N/A", "null", "-", "#N/A"),
      date: fc.constantFrom<Habits["date"]>(
        CLEAN.date,
        ([y, m, d]) => `${d}.${m}.${y}`,
        ([y, m, d]) => `${Number(m)}/${Number(d)}/${y}`,
        ([y, m, d]) => `${y}/${m}/${d} 00:00`,
      ),
      above: fc.constantFrom("", "\uFEFF", "Sales report\n\n", "\n\n"),
      ending: fc.constantFrom("\n", "\r\n"),
    })
    .map(({ style: [separator, point], ...rest }) => ({ ...CLEAN, ...rest, separator, point }));
  const header = fc.constantFrom<Habits["header"]>(
    CLEAN.header,
    (name) => name.toUpperCase(),
    (name) => ` ${name.replace(" ", "_")} `,
  );

  it("give the same typed tables as clean ones, however train and test differ", async () => {
    const clean = await typed(filesIn(CLEAN, CLEAN));
    expect(clean.train["unit price"]?.slice(2, 4)).toEqual([1002.25, null]);
    expect(clean.test.sold?.[1]).toBe(Date.UTC(2023, 1, 8) / 1000);
    await fc.assert(
      fc.asyncProperty(habits, habits, header, fc.boolean(), async (train, test, spell, isReversed) => {
        const found = await typed(filesIn(train, { ...test, header: spell, isReversed }));
        expect([found.train, found.test, found.labels]).toEqual([clean.train, clean.test, clean.labels]);
      }),
      { seed: 1, numRuns: 30 },
    );
  });
});

describe("awkward but ordinary data", () => {
  const pair = (header: string, line: (row: number) => string, label = (row: number) => String(row % 2)) => ({
    "train.csv": [`${header},y`, ...range(20).map((row) => `${line(row)},${label(row)}`)].join("\n"),
    "test.csv": [header, ...range(20).map((row) => line(row + 20))].join("\n"),
  });

  it("keeps names with quotes, brackets, commas or any script, and tells duplicates apart", async () => {
    const { train } = await typed(
      pair('"say ""hi""",a[0],"x, y",価格,n,n', (row) =>
        range(6)
          .map((column) => (row * column + row) % 7)
          .join(),
      ),
    );
    expect(Object.keys(train)).toEqual(['say "hi"', "a[0]", "x, y", "価格", "n", "n_2"]);
  });

  it.each([(row: number) => `00${row}`, (row: number) => `90071992547409930${row}`])(
    "writes ids back as they were spelled",
    async (id) => {
      expect((await typed(pair("key,a", (row) => `${id(row)},${row % 5}`))).submission.keys).toEqual([
        range(20).map((row) => id(row + 20)),
      ]);
    },
  );

  it("takes None, NA and 01 as labels, and leaves out a row with none", async () => {
    const { task, rows, warnings } = await typed(
      pair(
        "a",
        (row) => String(row % 5),
        (row) => (row === 0 ? "" : (["None", "NA", "01"][row % 3] ?? "")),
      ),
    );
    expect([task.targets[0]?.classes, rows.train]).toEqual([["01", "NA", "None"], 19]);
    expect(warnings).toContain("1 rows of train.csv have no label and are left out.");
  });

  it("reads infinities as missing, sets empty and constant columns aside, and orders time zones by one clock", async () => {
    const zoned = (row: number) => `2023-01-0${1 + (row % 5)}T${row % 2 ? "12:00:00+02:00" : "10:00:00Z"}`;
    const { train, columns } = await typed(
      pair("a,empty,same,at", (row) => `${row === 1 ? "-inf" : row % 5},,7,${zoned(row)}`),
    );
    expect(train.a?.slice(0, 3)).toEqual([0, null, 2]);
    expect(columns.filter(({ kind }) => kind === "ignored").map(({ name }) => name)).toEqual(["empty", "same"]);
    const hours = (name: string) => new Set(train[name]?.map((seconds) => (Number(seconds) % 86_400) / 3600));
    expect([hours("at"), hours("instant(at)")]).toEqual([new Set([10, 12]), new Set([10])]);
  });

  it("reads a spreadsheet's day numbers beside real dates, and one level however its accent is typed", async () => {
    const train = pair("day,town", (row) => `2023-01-${10 + row},${row % 2 ? "São Paulo" : "Ely"}`)["train.csv"];
    const { test, warnings } = await typed({
      "train.csv": train,
      "test.csv": `day,town\n44936,${"São\u00a0Paulo".normalize("NFD")}\n44937.5,Ely.\n`,
    });
    expect(test).toEqual({
      day: [Date.UTC(2023, 0, 10) / 1000, Date.UTC(2023, 0, 11, 12) / 1000],
      town: ["São Paulo", "Ely."],
    });
    expect(warnings).toContainEqual(expect.stringContaining('"town" is "Ely." in test.csv but "Ely" in train.csv'));
  });

  it("skips a line of spaces, but not a note", async () => {
    const files = pair("a", (row) => String(row % 5));
    const withLines = (...lines: string[]) => ({
      ...files,
      "train.csv": files["train.csv"]
        .split("\n")
        .toSpliced(5, 0, ...lines)
        .join("\n"),
    });
    expect((await typed(withLines("  "))).train).toEqual((await typed(files)).train);
    await expect(typed(withLines("  ", "checked by Ann"))).rejects.toThrow(/Line 7 of train.csv/);
  });

  it.each([
    ["a ragged row", "a,y\n1,0\n2,1,9,9\n3,0\n4,1\n", /Line 3 of train.csv should have 2 cells/],
    ["another encoding", Buffer.from("a,y\n\xe9,1\n", "latin1"), /not UTF-8/],
    [
      "too many columns",
      csv([Object.fromEntries(range(20_001).map((column) => [`c${column}`, 1]))]),
      /the limit is 20000/,
    ],
    ["too long a cell", `a,y\n1,0\n2,1\n${"x".repeat(3e6)},1\n`, /limit of 2 MiB/],
  ])("names the cause of %s", async (_, train, message) => {
    await expect(typed({ "train.csv": train, "test.csv": "a\n1\n" })).rejects.toThrow(message);
  });
});
