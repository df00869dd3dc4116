import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { z } from "zod";
import { messageOf } from "../core/errors.js";
import { textTable } from "../core/format.js";
import { CORE_MODULES, installedPython, preparePython, pythonVariables } from "../execution/python-environment.js";
import { checkKaggle } from "../kaggle/index.js";
import { checkEmbeddings } from "../knowledge/index.js";
import { embeddingService } from "../knowledge/library.js";
import { LlmClient } from "../llm/client.js";
import { resolveProvider } from "../llm/provider.js";
import type { Settings } from "../settings/settings.js";
import { answer, type CommonFlags, settingsFrom } from "./context.js";

/** "missing" is something optional that has not been set up, and no fault. */
interface Check {
  status: "ok" | "missing" | "failed";
  detail: string;
}

const LLM_SECONDS = 30;
const LIBRARIES = `import sys, ${CORE_MODULES.join(", ")}; print(sys.version.split()[0])`;

const printed = async (python: string, ...args: string[]): Promise<string> =>
  (await promisify(execFile)(python, ["-P", ...args], { env: pythonVariables() })).stdout.trim();

async function checkPython({ python: interpreter }: Settings): Promise<Check> {
  const python = interpreter ? await preparePython({ interpreter }) : await installedPython();
  if (!python)
    return { status: "missing", detail: "No environment yet. The first run makes one, from Python 3.11 or newer." };
  return {
    status: "ok",
    detail: `Python ${await printed(python, "-c", LIBRARIES)} at ${python} imports every model library.`,
  };
}

async function checkSandbox({ python: interpreter }: Settings): Promise<Check> {
  const python = await installedPython({ interpreter });
  if (!python) return { status: "missing", detail: "It cannot be tried until Python is set up." };
  const status = z
    .object({ available: z.boolean(), reason: z.string().nullable() })
    .parse(JSON.parse(await printed(python, "-m", "foldwise_runtime.sandbox")));
  if (status.available) return { status: "ok", detail: "Landlock and seccomp confined a real process." };
  return {
    status: "missing",
    detail: `${status.reason} Formulas still work; generated Python needs --allow-unsandboxed.`,
  };
}

async function checkLlm(): Promise<Check> {
  const provider = resolveProvider(process.env);
  if (!provider)
    return {
      status: "missing",
      detail: "None is set, so only the built-in author works. Set OPENROUTER_API_KEY or LLM_BASE_URL in .env.",
    };
  const client = new LlmClient(provider, { requestSeconds: LLM_SECONDS, backoffSeconds: 0.2 });
  const { model, warning } = await client.ask([{ role: "user", content: "Answer with one word: ready" }], {
    signal: AbortSignal.timeout(LLM_SECONDS * 1000),
  });
  return {
    status: "ok",
    detail: `${model} answered at ${new URL(provider.baseUrl).host}.${warning ? ` ${warning}` : ""}`,
  };
}

const CHECKS: Record<string, (settings: Settings) => Promise<Check>> = {
  python: checkPython,
  sandbox: checkSandbox,
  llm: checkLlm,
  embeddings: async ({ python }) =>
    checkEmbeddings({ service: embeddingService(resolveProvider(process.env)), interpreter: python }),
  kaggle: () => checkKaggle({ env: process.env }),
};

export async function doctorCommand(flags: CommonFlags): Promise<void> {
  const settings = settingsFrom(flags);
  const failed = (error: unknown): Check => ({
    status: "failed",
    detail: messageOf(error).trim().split("\n").at(-1) ?? "",
  });
  const checks = await Promise.all(
    Object.entries(CHECKS).map(async ([name, check]) => ({ name, ...(await check(settings).catch(failed)) })),
  );
  answer(flags, { formatVersion: 1, checks }, () =>
    textTable(checks.map(({ name, status, detail }) => [name, status, detail])),
  );
  if (checks.some(({ status }) => status === "failed")) process.exitCode = 1;
}
