import { z } from "zod";
import { defineFamily } from "./family.js";

export const script = defineFamily({
  name: "script",
  description:
    "A whole solution in Python: fit(X, y, ctx) and predict(model, X, ctx) on the table's own columns, text and dates included. It runs in the sandbox.",
  params: { code: z.string().min(1) },
  readsTable: true,
  isGenerated: true,
  isRandom: false,
  usesWeights: false,
  sharesFeatures: false,
  // Nothing is known of it until it has run, so only its deadline bounds it.
  cost: () => 0,
});
