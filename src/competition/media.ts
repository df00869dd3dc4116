import { type Dir, opendirSync } from "node:fs";
import { join, relative } from "node:path";
import { FoldwiseError } from "../core/errors.js";

export const MEDIA_NAME = /\.(jpe?g|png|gif|bmp|tiff?|webp|dcm|nii|wav|mp3|flac|ogg|aiff?|mp4|avi)$/i;
const ENTRIES_A_FOLDER = 50;
const DEEPEST = 3;

/** Not readdir: such a folder may hold a million files. Undefined for a file, or a folder that is not ours to read. */
function listingOf(folder: string): Dir | undefined {
  try {
    return opendirSync(folder);
  } catch {
    return undefined;
  }
}

/** An image or a sound in a folder that is full of them. A lone picture beside the description does not count. */
export function mediaIn(root: string, folder = root, depth = 0): string | undefined {
  const listing = depth < DEEPEST ? listingOf(folder) : undefined;
  if (!listing) return undefined;
  const [media, folders]: [string[], string[]] = [[], []];

  for (let entry = listing.readSync(), seen = 0; entry && seen < ENTRIES_A_FOLDER; entry = listing.readSync(), seen++) {
    if (entry.isDirectory() && !entry.name.startsWith(".")) folders.push(join(folder, entry.name));
    else if (MEDIA_NAME.test(entry.name)) media.push(relative(root, join(folder, entry.name)));
  }
  listing.closeSync();
  if (media.length > (depth === 0 ? 5 : 1)) return media[0];
  return folders
    .slice(0, 8)
    .map((each) => mediaIn(root, each, depth + 1))
    .find(Boolean);
}

export function refuseMedia(example: string | undefined): void {
  if (example === undefined) return;
  throw new FoldwiseError("MEDIA_UNSUPPORTED", {
    problem: `This competition's data are images or audio (such as ${example}), and Foldwise learns only from tables.`,
    remedy:
      "Turn them into columns first, for instance embeddings from a pretrained model, or use a tool made for them.",
  });
}
