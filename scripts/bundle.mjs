// Runs before `npm start`. Loading the sources and their packages file by file would take a second of every run's clock.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";

await import("./install.mjs");

const root = fileURLToPath(new URL("..", import.meta.url));
// Two folders down, as the sources are, which find the package's root from where they stand.
const folder = join(root, "build", "cli");
const stamp = join(folder, "sources.sha256");

const sources = readdirSync(join(root, "src"), { recursive: true }).filter((name) => name.endsWith(".ts"));
const hash = createHash("sha256");
for (const name of ["package-lock.json", "scripts/bundle.mjs", ...sources.sort().map((each) => join("src", each))])
  hash.update(name).update(readFileSync(join(root, name)));
const wanted = hash.digest("hex");

if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== wanted) {
  const { build } = await import("esbuild");
  const { outputFiles } = await build({
    entryPoints: [join(root, "src/cli/main.ts")],
    outdir: folder,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    write: false,
    // These load binaries or files of their own.
    external: ["@duckdb/node-bindings", "faiss-node", "tsx", "read-excel-file"],
    // What CommonJS packages expect to find.
    banner: { js: 'const require = (await import("node:module")).createRequire(import.meta.url);' },
    define: { __filename: "import.meta.filename", __dirname: "import.meta.dirname" },
  });
  mkdirSync(folder, { recursive: true });
  // Another run may be starting from this folder, so no file is ever seen in part, and the entry point comes last.
  const isEntry = ({ path }) => Number(basename(path) === "main.js");
  for (const { path, contents } of outputFiles.toSorted((a, b) => isEntry(a) - isEntry(b))) {
    writeFileSync(`${path}.${process.pid}`, contents);
    renameSync(`${path}.${process.pid}`, path);
  }
  writeFileSync(stamp, wanted);
}
