// Runs before `npm start` and `npm test`, when nothing may be installed yet: Node built-ins only.
import { spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";

const root = new URL("..", import.meta.url);
const stamp = new URL("node_modules/.foldwise-lock", root);
const lock = readFileSync(new URL("package-lock.json", root));
const wanted = createHash("sha256").update(lock).digest("hex");

if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== wanted) {
  console.error("Installing Node packages (first use only)...");
  // Standard output stays free for `--json`.
  const install = spawn("npm", ["ci", "--include=dev", "--ignore-scripts", "--loglevel=error"], {
    cwd: root,
    stdio: ["ignore", 2, 2],
  });
  // A signal to this process alone must not leave the install running.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"])
    process.on(signal, () => {
      install.kill("SIGKILL");
      process.exit(130);
    });
  if ((await once(install, "close"))[0] !== 0) {
    console.error("`npm ci` failed. Mend the cause shown above, then run the command again.");
    process.exit(1);
  }
  // faiss-node's own script would go on to clone and compile FAISS. Without a binary, faiss-cpu does the searching.
  spawnSync(process.execPath, ["../prebuild-install/bin.js", "--runtime", "napi"], {
    cwd: new URL("node_modules/faiss-node", root),
    stdio: "ignore",
    timeout: 20_000,
  });
  writeFileSync(stamp, wanted);
}
