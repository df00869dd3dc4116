import { preparePython } from "../../src/execution/python-environment.js";

// Installing up front keeps a first-time download out of any one test's time limit.
export async function setup() {
  await preparePython({
    interpreter: process.env.FOLDWISE_PYTHON,
    extras: ["dev", "knowledge"],
    onProgress: console.error,
  });
}
