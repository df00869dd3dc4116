import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { FoldwiseError } from "../core/errors.js";

/** Asks the driver, since the libraries would take gigabytes to install before they could say. */
export async function requireGpu(): Promise<void> {
  const listed = await promisify(execFile)("nvidia-smi", ["--list-gpus"]).catch(() => undefined);
  if (listed?.stdout.startsWith("GPU ")) return;
  throw new FoldwiseError("GPU_NOT_FOUND", {
    problem: "--gpu needs an NVIDIA GPU, and nvidia-smi lists none on this machine.",
    remedy:
      "Leave --gpu out, or install the driver. In a container, pass the GPU through, as with docker's --gpus all.",
  });
}
