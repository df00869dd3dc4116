import { range } from "es-toolkit/math";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { type Candidate, nextGrant } from "../../src/budget/allocator.js";
import { fitsEnd, PHASES, type PhaseName, phaseEnd, refitEnd } from "../../src/budget/timetable.js";
import { accounts } from "../support/accounts.js";

const model = (changes: Partial<Candidate> = {}): Candidate => ({
  phase: "models",
  since: 0,
  share: 1,
  leastSeconds: 1,
  ...changes,
});

describe("the next grant", () => {
  it("goes to the earliest phase, and within it to the first that asked", () => {
    const [trial, first, second, idea] = [model({ phase: "tuning" }), model(), model(), model({ phase: "ideas" })];
    expect(nextGrant([trial, first, second, idea], accounts(), 0)?.candidate).toBe(idea);
    expect(nextGrant([trial, first, second], accounts(), 0)?.candidate).toBe(first);
  });

  it("is its share of what is left of the phase, on all workers", () => {
    // The models have until 70 s, so 100 core seconds are left at 20 s.
    expect(nextGrant([model({ share: 3 }), model({ share: 1 })], accounts(), 20)?.coreSeconds).toBeCloseTo(75);
  });

  it("is shared among as many as the time holds at their usual size, so that a long list makes none too small", () => {
    const twenty = range(20).map(() => model({ share: 10 }));
    // In a minute the models have until 42 s, so 60 core seconds are left at 12 s.
    const granted = (candidates: Candidate[], changes = {}) =>
      nextGrant(candidates, accounts({ end: 60, deliveryEnd: 60, ...changes }), 12)?.coreSeconds;
    expect(granted(twenty)).toBeCloseTo(10);
    expect(granted(twenty, { baselineSeconds: 4.5 })).toBeCloseTo(15);
    expect(granted([...twenty, model({ share: 60, isRequired: true })])).toBeCloseTo(5);
  });

  it("grows with a longer run, until it is four times its usual size", () => {
    const many = range(400).map(() => model({ share: 10 }));
    const granted = (end: number, changes = {}) =>
      Math.round(nextGrant(many, accounts({ end, deliveryEnd: end, ...changes }), 0)?.coreSeconds ?? 0);
    expect([granted(300), granted(2000), granted(300, { isForecast: true })]).toEqual([32, 40, 10]);
  });

  it("passes over what cannot finish, and shares its time among the rest", () => {
    const [dear, cheap] = [model({ leastSeconds: 101, share: 9 }), model()];
    expect(nextGrant([dear, cheap], accounts(), 20)).toMatchObject({ candidate: cheap, coreSeconds: 100 });
    expect(nextGrant([dear], accounts(), 20)).toBeUndefined();
  });

  it("counts no more workers for a model than it has folds", () => {
    const candidate = model({ leastSeconds: 60 });
    expect(nextGrant([candidate], accounts({ workers: 16 }), 20)).toBeDefined();
    expect(nextGrant([candidate], accounts({ workers: 16, folds: 1 }), 20)).toBeUndefined();
  });

  it("is made to a required model after its phase, while a useful fit can still finish", () => {
    expect(nextGrant([model()], accounts(), 80)).toBeUndefined();
    expect(nextGrant([model({ isRequired: true })], accounts(), 80)?.deadline).toBe(fitsEnd(accounts()));
    expect(nextGrant([model({ isRequired: true, leastSeconds: 20 })], accounts(), 80)).toBeUndefined();
  });

  it("lets only a run with no model overrun its clock", () => {
    const baseline = model({ phase: "baseline", leastSeconds: 0, share: undefined });
    expect(nextGrant([baseline], accounts({ hasModel: false }), 105)?.deadline).toBeGreaterThan(105);
    expect(nextGrant([baseline], accounts(), 105)).toBeUndefined();
  });

  it("gives spare work only a worker that nothing else wants, and less time", () => {
    const [spare, trial] = [model({ isSpare: true }), model({ phase: "search" })];
    expect(nextGrant([spare, trial], accounts(), 20)?.candidate).toBe(trial);
    expect(nextGrant([spare], accounts(), 20)?.coreSeconds).toBeCloseTo(60);
  });

  it("never ends after the time for fits, once there is a model, and changes nothing that it is given", () => {
    const candidate = fc.record({
      // The user's own code is measured however short the run.
      phase: fc.constantFrom(...(Object.keys(PHASES) as PhaseName[]).filter((name) => name !== "own")),
      since: fc.nat(50),
      share: fc.option(fc.integer({ min: 1, max: 5 }), { nil: undefined }),
      leastSeconds: fc.nat(60),
      isRequired: fc.boolean(),
      isSpare: fc.boolean(),
    });
    const spent = fc.record({ workers: fc.integer({ min: 1, max: 8 }), baselineSeconds: fc.nat(40) }).map(accounts);
    let granted = 0;
    fc.assert(
      fc.property(fc.array(candidate, { maxLength: 5 }), spent, fc.nat(110), (candidates, given, now) => {
        const before = structuredClone([candidates, given]);
        const grant = nextGrant(candidates, given, now);
        expect([candidates, given]).toEqual(before);
        if (!grant) return;
        granted++;
        expect(grant.deadline).toBeGreaterThan(now);
        expect(grant.deadline).toBeLessThanOrEqual(fitsEnd(given));
        expect(grant.coreSeconds).toBeLessThanOrEqual(grant.mostSeconds + 1e-9);
      }),
      { seed: 1, numRuns: 500 },
    );
    expect(granted).toBeGreaterThan(150);
  });
});

describe("the timetable", () => {
  const closing = (changes: object) => accounts({ closing: { ...accounts().closing, ...changes } });

  it("keeps time for the blend, the refit and the files, as they were measured", () => {
    expect([fitsEnd(accounts()), refitEnd(accounts())]).toEqual([expect.closeTo(93), expect.closeTo(97.8)]);
    expect(fitsEnd(closing({ write: 4.2 }))).toBeCloseTo(83);
    expect(fitsEnd(closing({ refit: 9 }))).toBeCloseTo(88);
  });

  it("bounds the refit's time, and a forecast's less tightly", () => {
    const slow = closing({ refit: 500 });
    expect([fitsEnd(slow), fitsEnd({ ...slow, isForecast: true })]).toEqual([
      expect.closeTo(82.5),
      expect.closeTo(67.5),
    ]);
  });

  it("gives the models the time of tuning when fits are dear, or the run is short and has no LLM", () => {
    const long = { end: 200, deliveryEnd: 200, hasLlm: false };
    const ends = [{}, { baselineSeconds: 30 }, { hasLlm: false }, long].map((each) =>
      phaseEnd("models", accounts(each), 0),
    );
    expect(ends).toEqual([70, expect.closeTo(89), expect.closeTo(89), 140]);
  });

  it("shares out only the new time of a run that was given more", () => {
    expect(phaseEnd("models", accounts({ origin: 300, end: 400, deliveryEnd: 400 }), 300)).toBe(370);
  });
});
