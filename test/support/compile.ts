import { execFileSync } from "node:child_process";
import { PACKAGE_ROOT } from "../../src/core/paths.js";

// Tests start the command line dozens of times, and compiled it starts in half the time.
export function setup() {
  execFileSync(process.execPath, ["scripts/prepare.mjs"], { cwd: PACKAGE_ROOT, stdio: "inherit" });
}
