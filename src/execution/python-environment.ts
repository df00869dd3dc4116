import { execFile, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { lock } from "proper-lockfile";
import { FoldwiseError } from "../core/errors.js";
import { killedAtExit } from "../core/exit.js";
import { cacheFolder, RUNTIME_FOLDER } from "../core/paths.js";

/** Each is a pinned file in runtime/requirements, listed with the modules that show it is installed. */
const REQUIREMENTS = {
  core: ["numpy", "pandas", "pyarrow", "sklearn", "lightgbm", "xgboost", "catboost", "optuna"],
  knowledge: ["faiss", "fastembed"],
  torch: ["torch"],
  deep: ["tabicl"],
  chronos: ["chronos"],
  gpu: ["torch"],
  ray: ["ray"],
  dev: ["pytest", "ruff", "mypy", "kagglesdk", "duckdb"],
} as const;
type Requirements = keyof typeof REQUIREMENTS;
export const CORE_MODULES: readonly string[] = REQUIREMENTS.core;
export type Extra = Exclude<Requirements, "core">;

export interface PythonRequest {
  /** An existing interpreter (FOLDWISE_PYTHON). Nothing is ever installed into it. */
  interpreter?: string | undefined;
  extras?: readonly Extra[];
  /** Called only when something has to be installed. */
  onProgress?: (line: string) => void;
}

const CANDIDATES = ["python3", "python3.13", "python3.12", "python3.11", "python3.14", "python"];
const execute = promisify(execFile);

/** The path of an interpreter that has the runtime's packages, installing them on first use. */
export async function preparePython({ interpreter, extras = [], onProgress }: PythonRequest = {}): Promise<string> {
  const wanted: Requirements[] = ["core", ...extras];
  if (interpreter) return requireModules(interpreter, wanted);
  if (!wanted.every(isInstalled)) await install(wanted, onProgress ?? (() => {}));
  return environmentPython();
}

/** As `preparePython`, but gives up rather than install. */
export async function installedPython({ interpreter, extras = [] }: PythonRequest = {}): Promise<string | undefined> {
  const wanted: Requirements[] = ["core", ...extras];
  if (interpreter) return requireModules(interpreter, wanted).catch(() => undefined);
  return wanted.every(isInstalled) ? environmentPython() : undefined;
}

export function withoutCredentials(): NodeJS.ProcessEnv {
  return Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/KEY|TOKEN|SECRET|PASSWORD|^KAGGLE_/i.test(name)),
  );
}

/** The environment of a runtime process, which must write nothing into the installed package. */
export const pythonVariables = (): NodeJS.ProcessEnv => ({
  ...withoutCredentials(),
  PYTHONPATH: RUNTIME_FOLDER,
  PYTHONDONTWRITEBYTECODE: "1",
});

const requirementsFile = (name: Requirements): string => join(RUNTIME_FOLDER, "requirements", `${name}.txt`);
const digest = (name: Requirements): string =>
  createHash("sha256")
    .update(readFileSync(requirementsFile(name)))
    .digest("hex")
    .slice(0, 12);
const environmentFolder = (): string => join(cacheFolder(), `python-${digest("core")}`);
const environmentPython = (): string => join(environmentFolder(), "bin", "python");
const stampFile = (name: Requirements): string => join(environmentFolder(), `installed-${name}-${digest(name)}`);
// The interpreter is a link, which dangles once the Python it was made from is removed.
const isInstalled = (name: Requirements): boolean => existsSync(stampFile(name)) && existsSync(environmentPython());

async function install(wanted: readonly Requirements[], report: (line: string) => void): Promise<void> {
  const folder = environmentFolder();
  await mkdir(cacheFolder(), { recursive: true });
  // Two first-time set-ups may start together; the second waits, then finds the stamps.
  const release = await lock(folder, {
    realpath: false,
    stale: 30_000,
    retries: { forever: true, minTimeout: 500, maxTimeout: 500 },
  });
  try {
    const hasUv = await succeeds("uv", ["--version"]);
    if (!isInstalled("core")) {
      const base = await findPython();
      report(`Making a Python environment in ${folder} (first use only)...`);
      await rm(folder, { recursive: true, force: true });
      if (hasUv) await runInstaller("uv", ["venv", "--seed", "--python", base, folder], report);
      else await runInstaller(base, ["-m", "venv", folder], report);
    }
    for (const name of wanted.filter((each) => !isInstalled(each))) {
      report(`Installing the ${name} Python packages...`);
      const [python, file] = [environmentPython(), requirementsFile(name)];
      if (hasUv) await runInstaller("uv", ["pip", "install", "--compile-bytecode", "-p", python, "-r", file], report);
      else await runInstaller(python, ["-m", "pip", "install", "--progress-bar=off", "-r", file], report);
      await writeFile(stampFile(name), "");
    }
  } finally {
    await release();
  }
}

function succeeds(command: string, args: string[]): Promise<boolean> {
  return execute(command, args).then(
    () => true,
    () => false,
  );
}

const isRecentPython = (command: string): Promise<boolean> =>
  succeeds(command, ["-c", "import sys; sys.exit(sys.version_info < (3, 11))"]);

async function findPython(): Promise<string> {
  for (const candidate of CANDIDATES) if (await isRecentPython(candidate)) return candidate;
  throw new FoldwiseError("PYTHON_NOT_FOUND", {
    problem: "No Python 3.11 or newer is on the PATH.",
    remedy: "Install one (https://www.python.org/downloads/), or set FOLDWISE_PYTHON to an interpreter.",
  });
}

async function requireModules(interpreter: string, wanted: readonly Requirements[]): Promise<string> {
  const script = [
    "import importlib.util, sys",
    "assert sys.version_info >= (3, 11)",
    "print(*(name for name in sys.argv[1:] if not importlib.util.find_spec(name)), sep=', ')",
  ].join("\n");
  const modules = wanted.flatMap((name) => REQUIREMENTS[name]);
  const { stdout } = await execute(interpreter, ["-c", script, ...modules]).catch(() => {
    throw new FoldwiseError("PYTHON_NOT_FOUND", {
      problem: `FOLDWISE_PYTHON is "${interpreter}", which does not run as Python 3.11 or newer.`,
      remedy: "Correct it, or unset it so that Foldwise makes its own environment.",
    });
  });
  if (stdout.trim() === "") return interpreter;
  throw new FoldwiseError("PYTHON_PACKAGES_MISSING", {
    problem: `FOLDWISE_PYTHON (${interpreter}) lacks ${stdout.trim()}.`,
    remedy: `Run: ${interpreter} -m pip install ${wanted.map((name) => `-r ${requirementsFile(name)}`).join(" ")}`,
  });
}

async function runInstaller(command: string, args: string[], report: (line: string) => void): Promise<void> {
  const child = killedAtExit(spawn(command, args, { stdio: ["ignore", "pipe", "pipe"] }));
  const lines: string[] = [];
  for (const stream of [child.stdout, child.stderr]) {
    createInterface(stream).on("line", (line) => {
      lines.push(line);
      if (/^(Collecting|Installing|Downloading|Prepared|Installed)/.test(line)) report(`  ${line.split(" (")[0]}`);
    });
  }
  const [status] = await once(child, "close");
  if (status === 0) return;
  throw new FoldwiseError("PYTHON_INSTALL_FAILED", {
    problem: `Setting up Python failed:\n${lines.slice(-8).join("\n")}\n`,
    remedy: "Mend that and run again (Debian and Ubuntu need the python3-venv package), or set FOLDWISE_PYTHON.",
    exitCode: 1,
  });
}
