import { readdirSync, readFileSync } from "node:fs";
import { join, posix, relative } from "node:path";
import { uniq } from "es-toolkit/array";
import { z } from "zod";
import { messageOf } from "../../core/errors.js";
import { PACKAGE_ROOT } from "../../core/paths.js";
import type { Run } from "../run.js";

export const toolCallSchema = z.object({
  tool: z.enum(["read_file", "list_directory", "search_knowledge", "web_search"]),
  argument: z.string().max(500),
});
type ToolCall = z.infer<typeof toolCallSchema>;

const WEB_SECONDS = 15;
const CODE = /\.py$|^solution\.json$/;
/** These quote warnings, tracebacks and a script's output, and so perhaps cells. */
const LOGS = /^info\.log$|verdict\.json$|^eda\/eda_output\.txt$|^improve\/iterations\.jsonl$/;

/** Everything that may be read, by the name that the LLM uses. No path that it gives ever reaches the file system. */
function readable({ folder, settings, modeller }: Run): Map<string, () => string> {
  const filesIn = (root: string, prefix: string, wanted: (name: string) => boolean) =>
    readdirSync(root, { withFileTypes: true }).flatMap((entry): [string, () => string][] => {
      const [path, name] = [join(root, entry.name), posix.join(prefix, entry.name)];
      if (entry.isDirectory()) return entry.name === "cache" ? [] : filesIn(path, name, wanted);
      return entry.isFile() && wanted(name) ? [[name, () => readFileSync(path, "utf8")]] : [];
    });
  const isShown = (name: string) => CODE.test(name) || (!settings.private && LOGS.test(name));
  return new Map([
    ["description.md", () => modeller.context.competition.description],
    ...filesIn(join(PACKAGE_ROOT, "docs"), "docs", (name) => name.endsWith(".md")),
    // The saved solution names words and levels that were learned from the cells.
    ...filesIn(
      folder.root,
      "run",
      (name) => isShown(relative("run", name)) && !(settings.private && name.endsWith(".json")),
    ),
  ]);
}

const resultsSchema = z.object({
  results: z.array(z.object({ title: z.string(), url: z.string(), content: z.string().default("") })),
});

/** Asks a SearXNG instance, or anything that answers as one does. */
async function webSearch(address: string, query: string): Promise<string> {
  try {
    const url = new URL(address);
    url.search = new URLSearchParams({ q: query, format: "json" }).toString();
    const response = await fetch(url, { signal: AbortSignal.timeout(WEB_SECONDS * 1000), redirect: "error" });
    if (!response.ok) return `The search failed with status ${response.status}.`;
    return resultsSchema
      .parse(await response.json())
      .results.slice(0, 5)
      .map(({ title, url, content }) => `${title} (${url}): ${content}`)
      .join("\n");
  } catch (error) {
    return `The search failed: ${messageOf(error).slice(0, 100)}`;
  }
}

export async function callTool(run: Run, { tool, argument }: ToolCall): Promise<string> {
  const name = posix.normalize(argument).replace(/^\.?\/|\/$|^\.$/g, "");
  switch (tool) {
    case "read_file":
      return readable(run).get(name)?.() ?? "There is no such file among those that may be read. Try list_directory.";
    case "list_directory": {
      const inside = [...readable(run).keys()].filter((path) => name === "" || path.startsWith(`${name}/`));
      return (
        uniq(inside.map((path) => posix.relative(name, path).replace(/\/.*/, "/"))).join("\n") ||
        "There is no such folder."
      );
    }
    case "search_knowledge":
      return (
        (await run.library.search(argument)).map(({ source, text }) => `[${source}] ${text}`).join("\n") ||
        "Nothing was found."
      );
    case "web_search":
      return run.settings.webSearch === undefined ? "Web search is off." : webSearch(run.settings.webSearch, argument);
  }
}
