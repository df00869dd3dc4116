import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { sum } from "es-toolkit/math";

export interface Measured {
  status: number | null;
  output: string;
  errors: string;
  seconds: number;
  /** Resident memory of the process and all its descendants; 0 where there is no /proc. */
  peakMegabytes: number;
}

function treeKilobytes(pid: number | string): number {
  const read = (file: string) => readFileSync(`/proc/${pid}/${file}`, "utf8");
  try {
    const threads = readdirSync(`/proc/${pid}/task`);
    const children = threads.flatMap((thread) => read(`task/${thread}/children`).split(" ").filter(Boolean));
    return Number(/VmRSS:\s*(\d+)/.exec(read("status"))?.[1] ?? 0) + sum(children.map(treeKilobytes));
  } catch {
    // It may have ended since its parent listed it.
    return 0;
  }
}

/** This process's environment with no key or URL, so that a child can reach no service. */
export const offline = (): NodeJS.ProcessEnv =>
  Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(LLM|EMBEDDING|OPENAI|OPENROUTER|GEMINI|KAGGLE|npm)_/.test(name)),
  );

/** Times a command from outside. */
export async function measure(command: string, args: readonly string[]): Promise<Measured> {
  const began = performance.now();
  const child = spawn(command, args, {
    env: { ...offline(), RAY_USAGE_STATS_ENABLED: "0" },
    stdio: ["ignore", "pipe", "pipe"],
  });
  let peak = 0;
  const watch = setInterval(() => {
    peak = Math.max(peak, treeKilobytes(child.pid ?? 0));
  }, 200);
  const [output, errors, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  clearInterval(watch);
  return { status, output, errors, seconds: (performance.now() - began) / 1000, peakMegabytes: peak / 1024 };
}
