import { join } from "node:path";
import { range } from "es-toolkit/math";
import { describe, expect, it } from "vitest";
import { inspect } from "../../src/index.js";
import { inspectionText } from "../../src/reporting/inspection.js";
import { csv, dice } from "../support/competitions.js";
import { scratchFolder } from "../support/folders.js";
import { day, shop, spent } from "../support/shop.js";
import { typed } from "../support/tables.js";

const { files, customers, purchases } = shop((_, __, random) => random.uniform() < 0.4, 120);
const target = ["churned"];
const expected = (measure: (own: typeof purchases, asOf: number) => number | null) =>
  customers
    .map(({ id, asOf }) =>
      measure(
        purchases.filter(({ customer, on }) => customer === id && on < asOf),
        asOf,
      ),
    )
    .map((value) => (value === null ? null : expect.closeTo(value, 2)));

describe("a folder of related tables", () => {
  it("is followed three joins deep, with only the events before each row's date", async () => {
    const read = await typed(files, { target });
    const { train, columns, warnings } = read;
    expect(train["count of items"]).toEqual(expected((own) => own.length));
    expect(train["sum of products.price × items.quantity, last 90 days"]).toEqual(
      expected((own, asOf) => spent(own.filter(({ on }) => on >= asOf - 90))),
    );
    expect(train["count of items, per 90 days"]).toEqual(
      expected((own, asOf) => own.length / Math.max(1, (asOf - 1 - Math.min(asOf, ...own.map(({ on }) => on))) / 90)),
    );
    expect(train["share of products.kind = wine"]).toEqual(
      expected((own) => (own.length ? own.filter(({ kind }) => kind === "wine").length / own.length : null)),
    );
    expect(train["days since the latest of orders"]).toEqual(
      expected((own, asOf) => (own.length ? asOf - Math.max(...own.map(({ on }) => on)) : null)),
    );
    expect(columns.map(({ name }) => name).filter((name) => /^(sum|mean|least|greatest) .*[._]id/.test(name))).toEqual(
      [],
    );
    expect(inspectionText(read)).toMatch(
      /orders\.csv +one-to-many on id; 100% match; only events before "as_of".*\nJoin +└─ items\.csv +one-to-many on order_id; 100% match.*\nJoin +· {2}└─ products\.csv +many-to-one on product_id; 100% match/,
    );
    expect(warnings).toEqual([expect.stringContaining("The metric, AUC")]);
  });

  it("has keys that are found by their values where the names differ, or that are stated", async () => {
    const renamed = {
      ...files,
      "orders.csv": files["orders.csv"].replace("customer_id", "buyer"),
      "items.csv": files["items.csv"].replace("order_id,product_id", "receipt,article"),
    };
    const joins = [
      { file: "orders.csv", on: { id: "buyer" }, time: "placed", before: "as_of" },
      { file: "items.csv", to: "orders.csv", on: { id: "receipt" } },
      { file: "products.csv", to: "items.csv", on: { article: "id" } },
    ];
    const [plain, found, stated] = [
      await typed(files, { target }),
      await typed(renamed, { target }),
      await typed(renamed, { target, joins }),
    ];
    const name = "sum of products.price × items.quantity";
    expect([found.train[name], stated.train[name]]).toEqual([plain.train[name], plain.train[name]]);
    expect(found.warnings.filter((warning) => warning.includes("hold the same values"))).toHaveLength(3);
  });

  it("counts all events, with a warning, where the rows' only date is their beginning", async () => {
    const signedUp = csv(customers.map(({ id, asOf, churned }) => ({ id, joined: day(-asOf), churned })));
    const { train, warnings, validation } = await typed({ ...files, "customers.csv": signedUp }, { target });
    expect(train["count of items"]).toEqual(
      customers.map(({ id }) => purchases.filter(({ customer }) => customer === id).length),
    );
    expect([validation.kind, warnings.join()]).toEqual([
      "stratified",
      expect.stringContaining('after the rows\' "joined"'),
    ]);
  });

  it("tells a bar code from an amount by its values", async () => {
    const random = dice();
    const scans = purchases.map(({ customer, on }) => ({
      customer_id: customer,
      at: day(on),
      scanned: 40_000_000 + 7919 * random.whole(4),
      cents: random.whole(2_000_000),
    }));
    const { train } = await typed({ "customers.csv": files["customers.csv"], "scans.csv": csv(scans) }, { target });
    expect(Object.keys(train)).toEqual(
      expect.arrayContaining(["mean of scans.cents", "share of scans.scanned = 40007919"]),
    );
    expect(train["mean of scans.scanned"]).toBeUndefined();
  });

  it("does not look up an event that had not yet happened", async () => {
    const closed = csv(
      customers.flatMap(({ id, asOf, churned }) =>
        churned ? { customer_id: id, closed: day(asOf + 9), fee: id / 8 } : [],
      ),
    );
    const { train } = await typed({ ...files, "closings.csv": closed }, { target });
    expect(train["count of closings"]).toEqual(customers.map(() => 0));
    expect(train.fee).toBeUndefined();
  });

  it("counts what follows some events from its own date", async () => {
    const payments = customers.flatMap(({ id, asOf }) =>
      [5, 50].map((ago) => ({ payment_id: `p${id}-${ago}`, customer_id: id, paid: day(asOf - ago) })),
    );
    const refunds = customers.map(({ id, asOf }) => {
      const ago = id % 2 ? 5 : 50;
      return { payment_id: `p${id}-${ago}`, refunded: day(asOf - ago + 20), amount: id / 8 };
    });
    const { train } = await typed(
      { "customers.csv": files["customers.csv"], "payments.csv": csv(payments), "refunds.csv": csv(refunds) },
      { target },
    );
    expect(train["count of refunds"]).toEqual(customers.map(({ id }) => (id % 2 ? 0 : 1)));
    expect(Object.keys(train).filter((name) => /refunds\.amount.*payments|payments.*refunds/.test(name))).toEqual([]);
  });

  it("does not count by a date that gets overwritten", async () => {
    const profiles = csv(
      customers.map(({ id, asOf, churned }) => ({
        customer_id: id,
        seen: day(asOf + (churned ? -9 : 9)),
        fee: id / 8,
      })),
    );
    const { train, warnings } = await typed({ ...files, "profiles.csv": profiles }, { target });
    expect([train["count of profiles"], train.seen]).toEqual([undefined, undefined]);
    expect(train.fee).toEqual(customers.map(({ id }) => id / 8));
    expect(warnings.join()).toContain('"seen" of profiles.csv lies after');
  });

  it("never counts a later event that holds the target", async () => {
    const rows = customers.map(({ id, asOf, age, churned }) => ({ id, joined: day(-asOf), age, churned }));
    const reviews = rows.flatMap(({ id, churned }) => [1, 2].map((on) => ({ customer_id: id, on: day(on), churned })));
    const { train } = await typed(
      {
        "train.csv": csv(rows),
        "orders.csv": files["orders.csv"],
        "reviews.csv": csv(reviews),
      },
      { target },
    );
    expect(train["count of orders"]?.every((count) => Number(count) >= 2)).toBe(true);
    expect(Object.entries(train).filter(([name, cells]) => /reviews/.test(name) && cells.some(Boolean))).toEqual([]);
  });

  it("says when the rows' date cannot be compared with the events'", async () => {
    const { warnings } = await typed(files, { target, drop: ["as_of"] });
    expect(warnings.join()).toMatch(/--drop takes away "as_of", so all events in orders\.csv count/);
    const joins = [{ file: "orders.csv", before: "as_of" }];
    await expect(typed(files, { target, drop: ["as_of"], joins })).rejects.toThrow(/"as_of", given as joins\.before/);

    const stamped = (text: string, time: string) => text.replaceAll(/\d{4}-\d\d-\d\d/g, `$&T${time}`);
    const zoned = {
      "customers.csv": stamped(files["customers.csv"], "09:00:00+09:00"),
      "orders.csv": stamped(files["orders.csv"], "03:00:00Z"),
    };
    expect((await typed(zoned, { target })).warnings.join()).toContain("orders.placed is written in another time zone");
  });

  it("may have columns named as those of the joins' own queries", async () => {
    const renamed = { ...files, "customers.csv": files["customers.csv"].replace("age", "back") };
    expect((await typed(renamed, { target })).train["count of items"]).toEqual(expected((own) => own.length));
  });

  it("is mentioned when one of its files is given alone, and must have one holder of the target", async () => {
    const { warnings } = await inspect(join(scratchFolder(files), "customers.csv"), { target });
    expect(warnings.join()).toMatch(/"orders\.csv".* beside customers\.csv/);
    await expect(typed({ ...files, "old.csv": files["customers.csv"] }, { target })).rejects.toThrow(
      /Several tables.*"old\.csv"/,
    );
    await expect(typed(files, { target: ["left"] })).rejects.toThrow(/No table.*"left"/);
  });
});

describe("one dated table", () => {
  const random = dice();
  const table = (row: (index: number) => object) => ({
    "rows.csv": csv(
      range(600).map((index) => ({ ...row(index), x: random.whole(1e5) / 10, churned: random.whole(2) })),
    ),
  });
  const born = (person: number) => day(-7000 - ((person * 7919) % 18_000));
  const SNAPSHOTS = table((index) => ({
    born: born(index % 100),
    person: 5000 + (index % 100),
    month: day(30 * Math.floor(index / 100)),
  }));

  it.each([
    ["snapshots", SNAPSHOTS, { kind: "time", timeColumn: "month", entity: "person" }],
    [
      "shuffled orders",
      table((index) => ({ sent: day(((index * 37) % 400) + 3), placed: day((index * 37) % 400) })),
      { kind: "time", timeColumn: "placed" },
    ],
    ["birth dates", table((index) => ({ born: born(index) })), { kind: "stratified" }],
    [
      "a date that is fixed for each person",
      table((index) => ({ person: `p${index % 150}`, joined: day(((index % 150) * 37) % 900) })),
      { kind: "stratified" },
    ],
  ])("of %s is validated as they call for", async (_, given, validation) => {
    expect((await typed(given, { target })).validation).toMatchObject(validation);
  });

  it("keeps an entity's id only as a name, and is judged by probabilities", async () => {
    const { columns, task, train } = await typed(SNAPSHOTS, { target });
    expect(columns.find(({ name }) => name === "person")?.kind).toBe("category");
    expect([train.person?.[0], task.metric.takes]).toEqual(["5000", "probabilities"]);
  });

  it.each([
    [{ gap: "30" }, /with a unit/],
    [{ gap: "30d", validation: "kfold" }, /not by time/],
  ])("refuses %j", async (settings, message) => {
    await expect(typed(SNAPSHOTS, { target, ...settings })).rejects.toThrow(message);
  });
});
