import { z } from "zod";
import type { Shape } from "../../competition/shape.js";
import type { Span } from "../../execution/jobs.js";
import { rounded, type Variant, variant } from "../../solution/variants.js";

export const portion = z.number().gt(0).max(1);
export const bins = z.int().min(2).max(64).optional().describe("Also give each number as this many overlapping bins");

/** Bins multiply the width of a matrix, which few rows cannot support and very many cannot afford. */
export const suitsBins = ({ isSmall, rows }: Shape): boolean => !isSmall && rows <= 200_000;

export const real = (low: number, high: number, log = false): Span => ({ low, high, log, integer: false });
export const whole = (low: number, high: number, log = false): Span => ({ low, high, log, integer: true });

export const penaltyVariants = ({ l2 }: { l2: number }): Variant[] => [
  variant("It needs a stronger penalty.", { l2: rounded(l2 * 4) }),
  variant("It is penalised too much.", { l2: rounded(l2 / 4) }),
];

export const fewerColumns = ({ columnShare }: { columnShare: number }): Variant =>
  variant("Fewer columns to a split make the trees differ more.", { columnShare: rounded(columnShare / 2) });

export const smallerLeaves = ({ minLeaf }: { minLeaf: number }): Variant | false =>
  minLeaf > 1 && variant("Smaller leaves fit sharper detail.", { minLeaf: Math.round(0.3 * minLeaf) }, 1.3);

export const deeper = (depth: number): Variant => variant("More depth reaches deeper interactions.", { depth }, 2);

export const moreFactors = ({ factors }: { factors: number }): Variant =>
  variant("More factors hold more kinds of taste.", { factors: 2 * factors }, 2);

/** For a family whose rounds only ever help. */
export const moreRounds = ({ rounds }: { rounds: number }): Variant | false =>
  rounds < 250 && variant("It was cut short by the clock.", { rounds: 3 * rounds }, 3);
