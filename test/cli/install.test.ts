import { execFile } from "node:child_process";
import { cpSync, existsSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { cacheFolder, PACKAGE_ROOT } from "../../src/core/paths.js";
import { CHURN, competition } from "../support/competitions.js";
import { scratchFolder } from "../support/folders.js";
import { BRIEF } from "../support/runs.js";

const inherited = Object.entries(process.env).filter(
  ([name]) => !/^npm_(package|lifecycle|config_local_prefix)|^INIT_CWD/.test(name),
);
const env = { ...Object.fromEntries(inherited), ...BRIEF, FOLDWISE_MODELS: "linear", FOLDWISE_CACHE: cacheFolder() };
const run = async (cwd: string, command: string, ...args: string[]) =>
  (await promisify(execFile)(command, args, { cwd, env })).stdout;

/** The working tree as a repository of its own, with nothing installed. */
async function freshClone(): Promise<string> {
  const clone = scratchFolder();
  const files = (await run(PACKAGE_ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")).split(
    "\0",
  );
  for (const file of files.filter((name) => name && existsSync(join(PACKAGE_ROOT, name))))
    cpSync(join(PACKAGE_ROOT, file), join(clone, file));
  await run(clone, "git", "init", "-q");
  await run(clone, "git", "add", "-A");
  await run(clone, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "test");
  return clone;
}

async function tarball(): Promise<string> {
  const clone = await freshClone();
  symlinkSync(join(PACKAGE_ROOT, "node_modules"), join(clone, "node_modules"));
  const printed = await run(clone, "npm", "pack", "--silent");
  return join(clone, printed.trim().split("\n").at(-1) ?? "");
}

const SOURCES = { "a git URL": async () => `git+file://${await freshClone()}`, "npm pack": tarball };

const PROGRAM = `import { type RunResult, solve } from "foldwise";
const result: RunResult = await solve(FOLDER, { time: "100s", artifacts: "runs" });
console.log(result.task.metric, result.status);`;

// It fetches every dependency again, so only CI runs it unasked.
describe.runIf(process.env.CI)("the package", () => {
  it.each(Object.entries(SOURCES))(
    "installs from %s, runs the main job, and writes only to the working folder",
    {
      timeout: 300_000,
    },
    async (_, source) => {
      const [{ folder }, project] = [competition(CHURN), scratchFolder({ "package.json": '{"type": "module"}' })];
      await run(project, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", await source());
      const installed = () => readdirSync(join(project, "node_modules/foldwise"), { recursive: true }).sort();
      const before = installed();

      const result = JSON.parse(await run(project, "node_modules/.bin/foldwise", folder, "--json"));
      expect([result.status, result.runDir.startsWith(join(project, "artifacts"))]).toEqual(["finished", true]);
      writeFileSync(join(project, "use.ts"), PROGRAM.replace("FOLDER", JSON.stringify(folder)));
      const options = ["--strict", "--module", "nodenext", "--target", "es2023"];
      await run(project, join(PACKAGE_ROOT, "node_modules/.bin/tsc"), "use.ts", ...options);
      expect(await run(project, process.execPath, "use.js")).toBe("auc finished\n");
      expect(installed()).toEqual(before);
    },
  );
});
