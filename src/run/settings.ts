import { existsSync, readFileSync } from "node:fs";
import { parse as parseYaml } from "yaml";
import { z } from "zod";
import { CATALOGUE } from "../solution/catalogue.js";
import { familyOf, isModel } from "../solution/graph.js";
import { FoldwiseError, messageOf } from "./errors.js";

const MODEL_FAMILIES = [...CATALOGUE.values()].filter(isModel).map(familyOf);
const UNITS: Record<string, number> = { s: 1, m: 60, h: 3600 };
const LONGEST_SECONDS = 14 * 86_400;

const duration = z.union([z.number(), z.string()]).transform((value, context) => {
  const match = /^(\d+(?:\.\d+)?)\s*(?:(s)(?:ec(?:ond)?s?)?|(m)(?:in(?:ute)?s?)?|(h)(?:ours?|rs?)?)?$/i.exec(
    String(value).trim(),
  );
  const seconds = Number(match?.[1]) * (UNITS[(match?.[2] ?? match?.[3] ?? match?.[4] ?? "s").toLowerCase()] ?? 1);
  if (seconds > 0 && seconds <= LONGEST_SECONDS) return seconds;
  context.addIssue({ code: "custom", message: "expected a length of time such as 90s, 10m or 2h, up to 14 days" });
  return z.NEVER;
});
const whole = (low: number, high: number) => {
  const error = `expected a whole number from ${low} to ${high}`;
  return z.coerce.number({ error }).int({ error }).min(low, { error }).max(high, { error });
};
const text = z.union([z.string().min(1), z.number(), z.boolean()], { error: "expected text" }).transform(String);
const toggle = z.union([z.boolean(), z.stringbool()], { error: "expected true or false" });
const names = z.union([text.transform((name) => [name]), z.array(text)]);

const settingsSchema = z.strictObject({
  formatVersion: z.literal(1).optional(),
  time: duration.optional(),
  artifacts: text.default("artifacts"),
  target: names.optional(),
  id: text.optional(),
  metric: text.optional(),
  positive: text.optional(),
  validation: text.optional(),
  drop: names.optional(),
  dateOrder: z.enum(["dmy", "mdy"]).optional(),
  seed: whole(0, 2 ** 30).default(0),
  workers: whole(1, 256).optional(),
  folds: whole(2, 50).optional(),
  /** Families, such as lightgbm; all by default. */
  models: names
    .transform((given) => given.flatMap((name) => name.toLowerCase().split(/\s*,\s*/)))
    .pipe(z.array(z.enum(MODEL_FAMILIES)))
    .optional(),
  attempts: whole(1, 10).default(3),
  trials: whole(0, 10_000).default(40),
  python: text.optional(),
  knowledge: text.optional(),
  submit: toggle.default(true),
  llm: toggle.default(true),
  maxTokens: whole(1, 2 ** 31).optional(),
  private: toggle.default(false),
  replay: text.optional(),
  hint: names.optional(),
  allowUnsandboxed: toggle.default(false),
  codeTimeout: duration.refine((seconds) => seconds >= 30 && seconds <= 1800, "expected 30s to 30m").default(120),
  codeMemory: whole(256, 2 ** 20).default(4096),
  codeCheck: toggle.default(true),
});
export type Settings = z.output<typeof settingsSchema>;

export type Environment = Readonly<Record<string, string | undefined>>;

const words = (key: string): string[] => key.split(/(?=[A-Z])/).map((word) => word.toLowerCase());
const variableOf = (key: string): string => `FOLDWISE_${words(key).join("_").toUpperCase()}`;

/** Options win over the environment, and the environment over the config file. */
export function resolveSettings(options: object, env: Environment, configFile: string | undefined): Settings {
  const keys = Object.keys(settingsSchema.shape);
  const layers = [
    { values: readConfig(configFile), label: (key: string) => `"${key}" in ${configFile}` },
    { values: Object.fromEntries(keys.map((key) => [key, env[variableOf(key)] || undefined])), label: variableOf },
    { values: options, label: (key: string) => `--${words(key).join("-")}` },
  ];
  const given = new Map<string, { value: unknown; label: string }>();
  for (const { values, label } of layers) {
    for (const [key, value] of Object.entries(values))
      if (value !== undefined && value !== null) given.set(key, { value, label: label(key) });
  }
  const parsed = settingsSchema.safeParse(Object.fromEntries([...given].map(([key, { value }]) => [key, value])));
  if (parsed.success) return parsed.data;

  const [issue] = parsed.error.issues;
  const isUnknown = issue?.code === "unrecognized_keys";
  const culprit = given.get(String(isUnknown ? issue.keys[0] : issue?.path[0]));
  throw new FoldwiseError("SETTING_INVALID", {
    problem: isUnknown
      ? `${culprit?.label} is not a setting.`
      : `${culprit?.label} is ${JSON.stringify(culprit?.value)}: ${issue?.message}.`,
    remedy: isUnknown ? `The settings are: ${keys.join(", ")}.` : "Correct or remove it.",
  });
}

function readConfig(file: string | undefined): object {
  if (file === undefined) return {};
  const unreadable = (cause: string) =>
    new FoldwiseError("CONFIG_UNREADABLE", {
      problem: `The config file ${file} ${cause}.`,
      remedy: 'Give a YAML file of lines such as "time: 10m".',
    });
  if (!existsSync(file)) throw unreadable("does not exist");
  let content: unknown;
  try {
    content = parseYaml(readFileSync(file, "utf8")) ?? {};
  } catch (error) {
    throw unreadable(`cannot be read: ${messageOf(error).split("\n")[0]?.replace(/:$/, "")}`);
  }
  if (typeof content !== "object" || Array.isArray(content)) throw unreadable("is not a list of settings");
  return content as object;
}
