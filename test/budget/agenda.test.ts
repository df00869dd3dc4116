import { setImmediate } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { Agenda, type Work } from "../../src/budget/agenda.js";
import { accounts } from "../support/accounts.js";
import { rethrow } from "../support/context.js";

/** An agenda with one worker, which comes free only when it is told to, and a made-up clock. */
function agendaOfOne() {
  const turns: { priority: number; resolve(): void }[] = [];
  const started: string[] = [];
  let now = 0;
  const agenda = new Agenda({
    now: () => now,
    accounts,
    turn: (priority) => new Promise((resolve) => turns.push({ priority, resolve })),
  });
  const work = (key: string, changes: Partial<Work<number>> = {}): Work<number> => ({
    key,
    phase: "models",
    share: 1,
    leastSeconds: 1,
    run({ coreSeconds }) {
      started.push(key);
      return coreSeconds;
    },
    ...changes,
  });
  const freeAt = async (moment: number) => {
    now = moment;
    turns
      .sort((a, b) => a.priority - b.priority)
      .shift()
      ?.resolve();
    await setImmediate();
  };
  return { agenda, work, freeAt, started };
}

describe("the agenda", () => {
  it("sizes each piece of work when a worker comes free, so that what one leaves the next inherits", async () => {
    const { agenda, work, freeAt } = agendaOfOne();
    const results = Promise.all(["a", "b", "c"].map((key) => agenda.add(work(key))));
    for (const moment of [10, 12, 60]) await freeAt(moment);
    expect(await results).toEqual([40, 58, 20]);
  });

  it("answers undefined for work that the time no longer allows", async () => {
    const { agenda, work, freeAt, started } = agendaOfOne();
    const results = Promise.all([agenda.add(work("dear", { leastSeconds: 30 })), agenda.add(work("cheap"))]);
    await freeAt(60);
    expect([await results, started]).toEqual([[undefined, 20], ["cheap"]]);
  });

  it("lets an idle worker begin what a stage will ask for, and does it only once", async () => {
    const { agenda, work, freeAt, started } = agendaOfOne();
    agenda.offer(() => [work("early")], rethrow);
    void agenda.add(work("idea", { phase: "ideas" }));
    for (const moment of [1, 20, 21]) await freeAt(moment);
    expect([await agenda.add(work("early")), started]).toEqual([60, ["idea", "early"]]);
  });

  it("tells of a fault in spare work, which nothing awaits", async () => {
    const { agenda, work, freeAt } = agendaOfOne();
    const faults: unknown[] = [];
    const fault = new Error("broken");
    agenda.offer(
      () => [work("spare", { run: () => Promise.reject(fault) })],
      (error) => faults.push(error),
    );
    await freeAt(1);
    expect(faults).toEqual([fault]);
  });

  it("grants nothing once it is closed", async () => {
    const { agenda, work, freeAt, started } = agendaOfOne();
    const waiting = agenda.add(work("waiting"));
    agenda.close();
    await freeAt(1);
    expect([await waiting, await agenda.add(work("late")), started]).toEqual([undefined, undefined, []]);
  });
});
