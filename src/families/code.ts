import { z } from "zod";
import { defineFamily } from "./family.js";

export const code = defineFamily({
  name: "code",
  description: "Python that defines fit(X, y, ctx) and predict(model, X, ctx). It runs in the sandbox.",
  params: { code: z.string().min(1) },
  isGenerated: true,
  isRandom: false,
  usesWeights: false,
  // Nothing is known of it until it has run, so only its deadline bounds it.
  cost: () => 0,
});
