import { execFileSync } from "node:child_process";
import { PACKAGE_ROOT } from "../../src/core/paths.js";

// Tests start the command line dozens of times, and do so as `npm start` does.
export function setup() {
  execFileSync(process.execPath, ["scripts/bundle.mjs"], { cwd: PACKAGE_ROOT, stdio: "inherit" });
}
