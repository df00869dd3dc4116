import { literal } from "./database.js";

/** The spellings of true and false, in lower case, each beside its opposite. */
export const TRUTH_PAIRS = [
  ["true", "false"],
  ["yes", "no"],
  ["y", "n"],
  ["t", "f"],
  ["1", "0"],
  ["1.0", "0.0"],
  ["on", "off"],
  ["ja", "nein"],
  ["wahr", "falsch"],
  ["oui", "non"],
  ["vrai", "faux"],
  ["sí", "no"],
  ["si", "no"],
  ["sim", "não"],
  ["verdadero", "falso"],
] as const;

const TRUTHS = new Map<string, boolean>(
  TRUTH_PAIRS.flatMap(([yes, no]) => [
    [yes, true],
    [no, false],
  ]),
);

export const truthOf = (value: string): boolean | undefined =>
  TRUTHS.get(value.toLowerCase().replace(/(?<=\D\D)[.!]$/, ""));

export function truthSql(cell: string): string {
  const among = (truth: boolean) =>
    `lower(${cell}) IN (${[...TRUTHS.keys()]
      .filter((word) => TRUTHS.get(word) === truth)
      .map(literal)
      .join(", ")})`;
  return `CASE WHEN ${among(true)} THEN 1 WHEN ${among(false)} THEN 0 END`;
}

/** Whether levels are a yes and a no, with at most a few words beside them. Among other letters, N and T are codes. */
export function isYesNo(levels: readonly string[]): boolean {
  const others = new Set(levels.filter((level) => truthOf(level) === undefined).map((level) => level.toLowerCase()));
  const truths = new Set(levels.map(truthOf));
  return truths.has(true) && truths.has(false) && others.size <= 3 && [...others].every((word) => /\D{3}/.test(word));
}
