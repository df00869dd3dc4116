import { readdirSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { FAMILY_NAMES } from "../src/families/index.js";

/** From the top. A folder imports only from lines below its own, and from its own line where that makes no cycle. */
export const LAYERS: readonly (readonly string[])[] = [
  ["cli", "index.ts"],
  ["pipeline"],
  ["stages"],
  ["reporting", "export"],
  ["search", "trust"],
  ["features", "ensemble"],
  ["training"],
  ["families", "budget"],
  ["execution", "llm", "knowledge", "kaggle", "guards"],
  ["settings"],
  ["competition", "solution"],
  ["core"],
];

/** The modelling asks the budget instead. */
const WITHOUT_CLOCK = ["training", "features", "ensemble", "search", "trust", "families"];
/** These name Python packages, which share their names with families. */
const PACKAGE_LISTS = ["execution/python-environment.ts", "export/runtime-modules.ts"];

const PLAIN_WORDS = ["code", "script"];

const folderOf = (path: string): string => path.split("/")[0] ?? "";
const layerOf = (folder: string): number => LAYERS.findIndex((layer) => layer.includes(folder));

function importsOf(path: string, source: string): string[] {
  return [...source.matchAll(/(?:from |import ?\(?)"(\.[^"]+)\.js"/g)].map(([, target = ""]) =>
    posix.join(posix.dirname(path), `${target}.ts`),
  );
}

function cycleFrom(trail: readonly string[], edges: ReadonlyMap<string, ReadonlySet<string>>): string[] | undefined {
  for (const next of edges.get(trail.at(-1) ?? "") ?? []) {
    const found = trail.includes(next)
      ? [...trail.slice(trail.indexOf(next)), next]
      : cycleFrom([...trail, next], edges);
    if (found) return found;
  }
  return undefined;
}

/** A family's type anywhere, and its bare name as a whole string, unless that is also a plain word of the code's. */
function namedFamily(source: string): string | undefined {
  return FAMILY_NAMES.find((name) =>
    new RegExp(`["\`]model\\.${name}\\b${PLAIN_WORDS.includes(name) ? "" : `|"${name}"`}`).test(source),
  );
}

/** What is wrong with some sources, each by its path below src. */
export function layerProblems(sources: ReadonlyMap<string, string>): string[] {
  const problems: string[] = [];
  const sideways = new Map<string, Set<string>>();
  for (const [path, source] of sources) {
    const folder = folderOf(path);
    if (layerOf(folder) < 0) problems.push(`${path} is in no layer. Add its folder to scripts/layers.ts.`);
    for (const target of importsOf(path, source)) {
      const other = folderOf(target);
      if (layerOf(other) < layerOf(folder)) problems.push(`${path} imports ${target}, which is above it.`);
      if (layerOf(other) === layerOf(folder) && other !== folder)
        sideways.set(folder, (sideways.get(folder) ?? new Set<string>()).add(other));
      if (target === "core/clock.ts" && WITHOUT_CLOCK.includes(folder))
        problems.push(`${path} reads the clock. Ask the budget.`);
    }
    const family = folder === "families" || PACKAGE_LISTS.includes(path) ? undefined : namedFamily(source);
    if (family) problems.push(`${path} names the family ${family}. Ask for a property or a role.`);
  }
  const cycle = [...sideways.keys()].map((folder) => cycleFrom([folder], sideways)).find(Boolean);
  return cycle ? [...problems, `These folders import one another: ${cycle.join(" → ")}.`] : problems;
}

export function readSources(root: string): Map<string, string> {
  const paths = readdirSync(root, { recursive: true, encoding: "utf8" }).filter((path) => path.endsWith(".ts"));
  return new Map(paths.map((path) => [path, readFileSync(join(root, path), "utf8")]));
}
