import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { FoldwiseError } from "../core/errors.js";
import { pythonVariables } from "./python-environment.js";

/** A file of weights on the Hugging Face hub. */
export interface Checkpoint {
  repository: string;
  file: string;
  /** Its place under --pretrained, for a model of several files. */
  folder?: string;
}

const FETCH = `
import sys
from huggingface_hub import hf_hub_download, try_to_load_from_cache
isinstance(try_to_load_from_cache(*sys.argv[1:]), str) or hf_hub_download(*sys.argv[1:])
`;

const placeOf = ({ folder = "", file }: Checkpoint): string => join(folder, file);

export const isInFolder = (checkpoint: Checkpoint, folder: string): boolean =>
  existsSync(join(folder, placeOf(checkpoint)));

function requireInFolder(checkpoint: Checkpoint, folder: string): void {
  if (isInFolder(checkpoint, folder)) return;
  const { repository } = checkpoint;
  throw new FoldwiseError("SETTING_INVALID", {
    problem: `--pretrained is ${folder}, which has no ${placeOf(checkpoint)}.`,
    remedy: `Copy it there from ${repository} on the Hugging Face hub, or leave --pretrained out to have it downloaded.`,
  });
}

/** Puts checkpoints in the hub's own cache, unless the user has a folder of them. Gives a warning if that fails. */
export async function fetchWeights(
  python: string,
  checkpoints: readonly Checkpoint[],
  folder: string | undefined,
): Promise<string | undefined> {
  if (folder === undefined) return download(python, checkpoints);
  for (const checkpoint of checkpoints) requireInFolder(checkpoint, folder);
  return undefined;
}

async function download(python: string, checkpoints: readonly Checkpoint[]): Promise<string | undefined> {
  for (const { repository, file } of checkpoints) {
    try {
      await promisify(execFile)(python, ["-P", "-c", FETCH, repository, file], { env: pythonVariables() });
    } catch (error) {
      // The last line that names an exception says what went wrong. Its text may hold a proxy's address.
      const cause = [...String(error).matchAll(/^(?:\w+\.)*(\w+Error):/gm)].at(-1)?.[1] ?? "an unknown error";
      return `${file} could not be downloaded from ${repository} on the Hugging Face hub (${cause}), so its model is left out. Put it in a folder, and pass --pretrained FOLDER.`;
    }
  }
  return undefined;
}
