import { join } from "node:path";
import { fileURLToPath } from "node:url";
import envPaths from "env-paths";

/** The checkout or the installed package: this file is two folders down in `src`, `dist` and `build`. */
export const PACKAGE_ROOT: string = fileURLToPath(new URL("../..", import.meta.url));
export const RUNTIME_FOLDER: string = join(PACKAGE_ROOT, "runtime");
export const EXAMPLE_FOLDER: string = join(PACKAGE_ROOT, "data", "example");

/** Where Python environments, downloaded models and indexes are kept between runs. */
export function cacheFolder(): string {
  return process.env.FOLDWISE_CACHE || envPaths("foldwise", { suffix: "" }).cache;
}
