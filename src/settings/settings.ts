import { existsSync, readFileSync } from "node:fs";
import { parse as parseYaml } from "yaml";
import { z } from "zod";
import { taskSettingsSchema } from "../competition/task-settings.js";
import { FoldwiseError, messageOf } from "../core/errors.js";
import { duration, names, text, toggle, whole } from "../core/setting-types.js";
import { searchSettingsSchema } from "./search.js";

const settingsSchema = z.strictObject({
  ...taskSettingsSchema.shape,
  task: text.optional(),
  output: text.optional(),
  time: duration.optional(),
  artifacts: text.default("artifacts"),
  seed: whole(0, 2 ** 30).default(0),
  workers: whole(1, 256).optional(),
  folds: whole(2, 50).optional(),
  /** Names of families, which the pipeline checks; all by default. */
  models: names.transform((given) => given.flatMap((name) => name.toLowerCase().split(/\s*,\s*/))).optional(),
  attempts: whole(1, 10).default(3),
  trials: whole(0, 10_000).default(40),
  iterations: whole(0, 100_000).optional(),
  parallelism: whole(1, 64).default(3),
  from: text.optional(),
  /** The user's own work: Python files, and folders of predictions. */
  features: names.optional(),
  model: names.optional(),
  predictions: names.optional(),
  label: names.transform((labels) => labels.join(", ")).optional(),
  search: searchSettingsSchema,
  webSearch: z
    .url({ protocol: /^https?$/ })
    .refine((url) => !/^\w+:\/\/[^/]*@|\?/.test(url), "expected an address with no password or query")
    .optional(),
  ray: text.optional(),
  gpu: toggle.default(false),
  /** A folder of pretrained weights, in place of the hub. */
  pretrained: text.optional(),
  /** In megabytes. */
  cacheLimit: whole(1, 2 ** 24).default(8192),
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

const words = (key: string): string[] => key.split(/(?=[A-Z])/).map((word) => word.toLowerCase());
const keys = Object.keys(settingsSchema.shape);
const flagOf = (key: string): string => `--${words(key).join("-")}`;
const variableOf = (key: string): string => `FOLDWISE_${words(key).join("_").toUpperCase()}`;

export interface SettingsSource {
  options: object;
  configFile: string | undefined;
}

/** Options win over the environment, that over the config file, and that over a competition's task file. */
export function resolveSettings(
  { options, configFile }: SettingsSource,
  task?: { file: string; values: object },
): Settings {
  const { env } = process;
  return merged([
    { values: task?.values ?? {}, label: (key: string) => `"${key}" in ${task?.file}` },
    { values: readConfig(configFile), label: (key: string) => `"${key}" in ${configFile}` },
    { values: Object.fromEntries(keys.map((key) => [key, env[variableOf(key)] || undefined])), label: variableOf },
    { values: options, label: flagOf },
  ]);
}

/** Settings that nothing else has a say in, such as a saved run's. */
export const parseSettings = (values: object): Settings => merged([{ values, label: flagOf }]);

function merged(layers: readonly { values: object; label: (key: string) => string }[]): Settings {
  const given = new Map<string, { value: unknown; label: string }>();
  for (const { values, label } of layers) {
    for (const [key, value] of Object.entries(values))
      if (value !== undefined && value !== null) given.set(key, { value, label: label(key) });
  }
  const parsed = settingsSchema.safeParse(Object.fromEntries([...given].map(([key, { value }]) => [key, value])));
  if (parsed.success) return parsed.data;

  const [issue] = parsed.error.issues;
  const isUnknown = issue?.code === "unrecognized_keys" && issue.path.length === 0;
  const within = issue && issue.path.length > 1 ? `in ${issue.path.slice(1).join(".")}, ` : "";
  const culprit = given.get(String(isUnknown ? issue.keys[0] : issue?.path[0]));
  throw new FoldwiseError("SETTING_INVALID", {
    problem: isUnknown
      ? `${culprit?.label} is not a setting.`
      : `${culprit?.label} is ${JSON.stringify(culprit?.value)?.slice(0, 200)}: ${within}${issue?.message}.`,
    remedy: isUnknown ? `The settings are: ${keys.join(", ")}.` : "Correct or remove it.",
  });
}

export function readConfig(file: string | undefined): object {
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
