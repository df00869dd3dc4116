import type { Accounts } from "../../src/budget/timetable.js";
import type { Shape } from "../../src/competition/shape.js";

/** Of a run of 100 s on two workers that has its first model. */
export const accounts = (changes: Partial<Accounts> = {}): Accounts => ({
  origin: 0,
  end: 100,
  deliveryEnd: 100,
  workers: 2,
  folds: 5,
  isForecast: false,
  hasSearch: true,
  hasRaces: false,
  hasLlm: true,
  hasModel: true,
  baselineSeconds: 2,
  closing: { blend: 0.2, refit: 4, write: 0.2, save: 0.1 },
  ...changes,
});

/** Of a middling table with two classes. */
export const shape = (changes: Partial<Shape> = {}): Shape => ({
  rows: 10_000,
  testRows: 5000,
  columns: 20,
  targets: 1,
  outputs: 1,
  hasClasses: true,
  isSmall: false,
  hasText: false,
  isRanking: false,
  outcomes: [],
  isAbsolute: false,
  isSkewed: false,
  ...changes,
});
