import { z } from "zod";

/** How often the validated rows lay in their intervals: overall, and in each third from the narrowest to the widest. */
export const coverageSchema = z.object({ rows: z.int(), held: z.number(), byWidth: z.array(z.number()) });

const points = z.array(z.tuple([z.number(), z.number()]));

/** Of a forecast's first target. A point begins with its time. */
export const outlookSchema = z.object({
  /** The coverage that the bands are drawn at. */
  interval: z.number(),
  steps: z.array(z.object({ first: z.int(), last: z.int(), score: z.number(), held: z.number() })),
  series: z.array(
    z.object({
      keys: z.array(z.string()),
      why: z.enum(["largest", "worst"]),
      history: points,
      backtest: points,
      /** With the band's two bounds. */
      forecast: z.array(z.tuple([z.number(), z.number(), z.number(), z.number()])),
    }),
  ),
});
export type Outlook = z.infer<typeof outlookSchema>;
