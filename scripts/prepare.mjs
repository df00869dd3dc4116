// npm runs this before packing and for an install from git. In the first case nothing may be installed yet.
import { execFileSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";

const root = new URL("..", import.meta.url);
if (!existsSync(new URL("node_modules/typescript", root))) await import("./install.mjs");
rmSync(new URL("dist", root), { recursive: true, force: true });
// Standard output stays free for `npm pack --json`.
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.build.json"], {
  cwd: root,
  stdio: ["ignore", 2, 2],
});
