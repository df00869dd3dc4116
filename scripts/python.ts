// `npm run python -- ARGS`: the project's interpreter, with the test and lint tools installed.
import { spawnSync } from "node:child_process";
import { preparePython, pythonVariables } from "../src/execution/python-environment.js";

const python = await preparePython({
  interpreter: process.env.FOLDWISE_PYTHON,
  extras: ["dev", "knowledge"],
  onProgress: console.error,
});
const { status } = spawnSync(python, process.argv.slice(2), { stdio: "inherit", env: pythonVariables() });
process.exitCode = status ?? 1;
