import { z } from "zod";

const UNITS: Record<string, number> = { s: 1, m: 60, h: 3600 };
const LONGEST_SECONDS = 14 * 86_400;

export const duration = z.union([z.number(), z.string()]).transform((value, context) => {
  const match = /^(\d+(?:\.\d+)?)\s*(?:(s)(?:ec(?:ond)?s?)?|(m)(?:in(?:ute)?s?)?|(h)(?:ours?|rs?)?)?$/i.exec(
    String(value).trim(),
  );
  const seconds = Number(match?.[1]) * (UNITS[(match?.[2] ?? match?.[3] ?? match?.[4] ?? "s").toLowerCase()] ?? 1);
  if (seconds > 0 && seconds <= LONGEST_SECONDS) return seconds;
  context.addIssue({ code: "custom", message: "expected a length of time such as 90s, 10m or 2h, up to 14 days" });
  return z.NEVER;
});

export const whole = (low: number, high: number) => {
  const error = `expected a whole number from ${low} to ${high}`;
  return z.coerce.number({ error }).int({ error }).min(low, { error }).max(high, { error });
};

export const text = z.union([z.string().min(1), z.number(), z.boolean()], { error: "expected text" }).transform(String);
export const toggle = z.union([z.boolean(), z.stringbool()], { error: "expected true or false" });
export const names = z.union([text.transform((name) => [name]), z.array(text)], {
  error: "expected a name or a list of names",
});

/** 0.9, 90 and 90% are the same. */
export const coverage = z.union([z.number(), z.string()]).transform((value, context) => {
  const given = Number(String(value).replace(/%$/, ""));
  const share = given > 1 ? Number((given / 100).toFixed(6)) : given;
  if (share >= 0.1 && share <= 0.999) return share;
  context.addIssue({ code: "custom", message: "expected a share from 0.1 to 0.999, such as 0.9" });
  return z.NEVER;
});
