import { join } from "node:path";
import { PACKAGE_ROOT } from "../src/core/paths.js";
import { layerProblems, readSources } from "./layers.js";

const problems = layerProblems(readSources(join(PACKAGE_ROOT, "src")));
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
