import { isDeepStrictEqual } from "node:util";
import { difference, uniq } from "es-toolkit/array";
import type { Settings } from "../settings/settings.js";
import { changeText, ideasOf, movesOf } from "./account.js";
import type { RunRecord } from "./record.js";
import type { RunComparison } from "./results.js";

type Compared = RunRecord & { settings: Settings };

/** These say where things go, and nothing of the solution. */
const UNTOLD = ["artifacts", "output", "label", "submit"];

const featuresOf = ({ ledger }: Compared): string[] => [
  ...ideasOf(ledger).flatMap(({ name, verdict }) => (verdict === "kept" ? name : [])),
  ...movesOf(ledger)
    .filter(({ verdict, moveClass }) => verdict === "accepted" && moveClass === "features")
    .map(changeText),
];

const modelsOf = ({ ledger }: Compared): string[] =>
  Object.keys(ledger.current("submission_written").at(-1)?.members ?? {});

/** What each of two runs has that the other lacks. */
export function differencesOf(
  first: Compared,
  second: Compared,
): Pick<RunComparison, "features" | "models" | "settings"> {
  const apart = (of: (run: Compared) => string[]) => ({
    onlyFirst: uniq(difference(of(first), of(second))),
    onlySecond: uniq(difference(of(second), of(first))),
  });
  const names = uniq([first, second].flatMap(({ settings }) => Object.keys(settings))) as (keyof Settings)[];
  return {
    features: apart(featuresOf),
    models: apart(modelsOf),
    settings: names
      .filter((name) => !UNTOLD.includes(name) && !isDeepStrictEqual(first.settings[name], second.settings[name]))
      .map((name) => ({ name, first: first.settings[name] ?? null, second: second.settings[name] ?? null })),
  };
}
