import { readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import type { Shape } from "../competition/shape.js";
import { at, sortBy } from "../core/lists.js";
import { PACKAGE_ROOT } from "../core/paths.js";
import type { Family, Place, Preset } from "./family.js";
import { FAMILIES } from "./index.js";

export interface FamilyPreset extends Preset {
  family: Family;
}
export type PlacedPreset = FamilyPreset & { place: Place };

const learnedSchema = z.array(
  z.object({
    rows: z.number(),
    hasClasses: z.boolean(),
    presets: z.array(z.object({ name: z.string(), seconds: z.number().positive() })),
  }),
);

/** Made by bench/portfolio/learn.py. */
export const LEARNED = learnedSchema.parse(
  JSON.parse(readFileSync(join(PACKAGE_ROOT, "src", "families", "portfolio.json"), "utf8")),
);

/** The learned presets stand this far apart, so that one with a place of its own can go between them. */
const SPACING = 10;
/** So many of them are cut down to the time, however short it is. */
const REQUIRED = 4;
/** For a preset that was asked for, and that the portfolio has no use for. */
const FIRST: Place = { order: 0, share: 5 };

/** Every preset that suits a table. */
export const presetsFor = (shape: Shape): FamilyPreset[] =>
  FAMILIES.filter((family) => family.suits(shape)).flatMap((family) =>
    (family.presets?.(shape) ?? []).map((preset) => ({ ...preset, family })),
  );

/** The places that were learned on the tables most like this one. */
function learnedPlaces({ rows, hasClasses, forecast }: Shape): Map<string, Place> {
  const alike = LEARNED.filter((each) => each.hasClasses === hasClasses);
  const { presets } = at(
    sortBy(alike, (each) => Math.abs(Math.log(each.rows / rows))),
    0,
  );
  return new Map(
    presets.map(({ name, seconds }, index) => [
      name,
      { order: SPACING * (index + 1), share: seconds, isRequired: index < REQUIRED && !forecast },
    ]),
  );
}

/** The presets to fit, in order. A family that is asked for by name has at least its first, which is then required. */
export function portfolioFor(shape: Shape, wanted?: readonly string[]): PlacedPreset[] {
  const learned = learnedPlaces(shape);
  const presets = presetsFor(shape).filter(
    ({ family }) => wanted?.some((name) => `${family.name}_`.startsWith(`${name}_`)) ?? true,
  );
  const placed = presets.flatMap((preset) => {
    const place = preset.place ?? learned.get(preset.name);
    const isAskedFor = wanted && preset === presets.find(({ family }) => family === preset.family);
    if (isAskedFor) return [{ ...preset, place: { ...(place ?? FIRST), isRequired: true } }];
    return place ? [{ ...preset, place }] : [];
  });
  return sortBy(placed, ({ place }) => place.order);
}
