import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { RunFolder } from "../../src/core/run-folder.js";
import { parseSettings } from "../../src/settings/settings.js";
import { callTool } from "../../src/stages/improve/tools.js";
import type { Run } from "../../src/stages/run.js";
import { scratchFolder } from "../support/folders.js";

function runWith(settings: object): Run {
  const root = scratchFolder({
    ".env": "SECRET",
    "run/.env": "SECRET",
    "run/info.log": "a log",
    "run/eda/code.py": "print(1)",
    "run/submission/submission.csv": "SECRET",
  });
  symlinkSync(join(root, ".env"), join(root, "run/link.py"));
  return {
    folder: new RunFolder(join(root, "run")),
    settings: parseSettings(settings),
    modeller: { context: { competition: { description: "Tides." } } },
  } as Run;
}

describe("the LLM's tools", () => {
  const read = (argument: string, settings = {}) => callTool(runWith(settings), { tool: "read_file", argument });

  it("read the description, the docs, and the run's code and logs", async () => {
    expect(
      await Promise.all(
        ["description.md", "./run/eda/code.py", "run/info.log", "docs/operators.md"].map((name) => read(name)),
      ),
    ).toEqual(["Tides.", "print(1)", "a log", expect.stringContaining("features.formula")]);
  });

  it.each(["run/.env", "run/../.env", "run/link.py", "run/submission/submission.csv", "docs/../package.json"])(
    "do not read %s",
    async (name) => {
      expect(await read(name)).toContain("There is no such file");
    },
  );

  it("read no log in a private run", async () => {
    expect(await read("run/info.log", { private: true })).toContain("There is no such file");
  });

  it("search the web through the configured provider", async () => {
    const server = createServer((request, response) =>
      response.end(JSON.stringify({ results: [{ title: "Found", url: "u", content: request.url }] })),
    );
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const run = runWith({ webSearch: `http://127.0.0.1:${(server.address() as AddressInfo).port}/search` });
    expect(await callTool(run, { tool: "web_search", argument: "a&b c" })).toBe(
      "Found (u): /search?q=a%26b+c&format=json",
    );
  });
});
