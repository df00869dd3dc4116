import { execFile, spawnSync } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { scratchFolder } from "./folders.js";

export const execute = promisify(execFile);

/** The interpreter of a new environment, into which pip, or uv where there is one, has installed `wanted`. */
export async function environmentWith(...wanted: string[]): Promise<string> {
  const folder = scratchFolder();
  const python = join(folder, "bin", "python");
  const hasUv = spawnSync("uv", ["--version"]).status === 0;
  await execute("python3", ["-m", "venv", ...(hasUv ? ["--without-pip"] : []), folder]);
  if (hasUv) await execute("uv", ["pip", "install", "--quiet", "--python", python, ...wanted]);
  else await execute(python, ["-m", "pip", "install", "--quiet", ...wanted]);
  return python;
}
