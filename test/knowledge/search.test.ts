import { readdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readCells } from "../../src/knowledge/cells.js";
import { splitIntoExcerpts } from "../../src/knowledge/excerpts.js";
import { type FaissName, loadFaissNode } from "../../src/knowledge/faiss.js";
import { checkEmbeddings, type KnowledgeOptions } from "../../src/knowledge/index.js";
import { notebook, open, scratchCache } from "../support/embedding-cache.js";
import { startEmbeddings } from "../support/embedding-server.js";
import { scratchFolder } from "../support/folders.js";

// CI builds faiss-node, so there its absence is a failure.
const hasFaissNode = process.env.CI === "true" || loadFaissNode() !== undefined;

const NOTES = {
  "tides.md": "# Tides\nSpring tides follow the full moon.\n## Currents\nSlack water comes between floods.",
  "ships/cargo.ipynb": notebook(["markdown", "# Cargo\nContainers are counted at the quay."]),
  "wind.py": "def gusts(anemometer):\n    return max(anemometer)\n",
};

async function library(notes: Record<string, string | Uint8Array> = NOTES, defaults: Partial<KnowledgeOptions> = {}) {
  const cache = scratchCache("python");
  const root = scratchFolder(Object.fromEntries(Object.entries(notes).map(([name, text]) => [`notes/${name}`, text])));
  const folder = join(root, "notes");
  const server = await startEmbeddings();
  const reopen = async (options: Partial<KnowledgeOptions> = {}) => {
    server.inputs.length = 0;
    const opened = await open({ folders: [folder], service: server.service, ...defaults, ...options });
    // The first input is the probe that every opening sends.
    return { ...opened, embedded: server.inputs.slice(1) };
  };
  const cached = () =>
    readdirSync(join(cache, "knowledge"), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name));
  return { cache, folder, server, reopen, cached };
}

describe.for<FaissName>(["faiss-node", "faiss-cpu"])("search on %s", (faiss) => {
  const it = test.runIf(faiss === "faiss-cpu" || hasFaissNode);

  it("finds the nearest excerpts, with their sources", async () => {
    const { base, warnings } = await (await library(NOTES, { faiss })).reopen();

    expect(warnings).toEqual([]);
    expect(base).toMatchObject({ faiss, files: 3, excerpts: 4, tokens: 5 });
    expect(await base?.search("when is slack water", 1)).toEqual([
      { source: "notes/tides.md", text: "Tides > Currents\n\nSlack water comes between floods." },
    ]);
    const [two, all, none] = await Promise.all([
      base?.search(["anemometer gusts", " ", "containers quay"], 2),
      base?.search("moon", 50),
      base?.search(""),
    ]);
    expect(two?.map(({ source }) => source)).toEqual(["notes/wind.py", "notes/ships/cargo.ipynb"]);
    expect(all?.map(({ source }) => source === "notes/tides.md")).toEqual([true, false, false, true]);
    expect(none).toEqual([]);
  });

  it("embeds only the files that changed", async () => {
    const { folder, reopen, cached } = await library(NOTES, { faiss });
    await reopen();
    expect((await reopen()).embedded).toEqual([]);

    writeFileSync(join(folder, "fog.md"), "Fog closes the harbour.");
    writeFileSync(join(folder, "wind.py"), "calm = True");
    renameSync(join(folder, "tides.md"), join(folder, "sea.md"));
    rmSync(join(folder, "ships"), { recursive: true });
    const { base, embedded } = await reopen();

    expect(embedded).toEqual(["Fog closes the harbour.", "calm = True"]);
    const found = await base?.search(["fog harbour", "full moon", "calm"], 9);
    expect(found?.map(({ source }) => source)).toEqual(
      ["fog.md", "sea.md", "wind.py", "sea.md"].map((name) => `notes/${name}`),
    );
    expect(cached()).toHaveLength(4);
  });

  it("rebuilds a damaged index", async () => {
    const { reopen, cached } = await library(NOTES, { faiss });
    await reopen();
    for (const file of cached()) {
      const bytes = readFileSync(file);
      if (file.endsWith("index")) writeFileSync(file, bytes.fill(0, bytes.length - 2000));
      if (file.endsWith(".py.vectors")) writeFileSync(file, bytes.subarray(0, 100));
    }

    const { base, embedded, warnings } = await reopen();

    expect([embedded, warnings]).toEqual([[NOTES["wind.py"].trim()], []]);
    expect(await base?.search("anemometer", 1)).toMatchObject([{ source: "notes/wind.py" }]);
  });

  it("lets two openings build at once, and shows a repeated text once", async () => {
    const { reopen } = await library({ ...NOTES, "copy.md": NOTES["tides.md"] }, { faiss });
    for (const { base } of await Promise.all([reopen(), reopen()]))
      expect(await base?.search("moon", 9)).toHaveLength(4);
    expect((await reopen()).embedded).toEqual([]);
  });
});

test.runIf(hasFaissNode).for<[FaissName, FaissName]>([
  ["faiss-node", "faiss-cpu"],
  ["faiss-cpu", "faiss-node"],
])("an index written by %s is read by %s", async ([writer, reader]) => {
  const { reopen } = await library();
  await reopen({ faiss: writer });
  const { base } = await reopen({ faiss: reader });
  expect(await base?.search("containers", 1)).toMatchObject([{ source: "notes/ships/cargo.ipynb" }]);
});

describe("opening", () => {
  test("is silent, and asks nothing of the service, when there are no notes", async () => {
    const { folder, server, reopen } = await library({ "data.csv": "a,b", ".ipynb_checkpoints/old.md": "old" });
    expect(await reopen({ folders: [folder, join(folder, "absent")] })).toMatchObject({
      base: undefined,
      warnings: [],
    });
    expect(server.inputs).toEqual([]);
  });

  test("skips broken files with a warning each time, and survives a link in a circle", async () => {
    const broken = { "cut.ipynb": '{"cells": [', "v3.ipynb": "{}", "wide.md": Buffer.from("Tides", "utf16le") };
    const { folder, reopen } = await library({ ...NOTES, ...broken });
    symlinkSync(folder, join(folder, "again"));
    for (const { base, warnings } of [await reopen(), await reopen()]) {
      expect(base?.files).toBe(3);
      expect(warnings).toEqual([
        expect.stringContaining("notes/cut.ipynb: it is not valid JSON"),
        expect.stringContaining("notes/v3.ipynb: it is not a version 4 notebook"),
        expect.stringContaining("notes/wide.md: it is not UTF-8"),
      ]);
    }
  });

  test("does not mix the vectors of two models", async () => {
    const { server, reopen } = await library();
    await reopen();
    expect((await reopen({ service: { ...server.service, model: "another" } })).embedded).toHaveLength(4);
  });

  test("goes on with what is embedded when time is up, and continues the next time", async () => {
    const long = (name: string) => Array.from({ length: 120 }, (_, at) => `# Part ${at}\nAbout ${name}`).join("\n");
    const { reopen } = await library({ "a.md": long("anchors"), "b.md": long("buoys") });
    const hurried = await reopen({ embedSeconds: 0 });
    expect(hurried).toMatchObject({ base: { files: 1 }, warnings: [expect.stringContaining("1 of 2")] });
    expect(await reopen()).toMatchObject({ base: { files: 2 }, warnings: [], embedded: { length: 120 } });
  });

  test("still searches when the index cannot be saved", async () => {
    const { cache, reopen } = await library();
    writeFileSync(join(cache, "knowledge"), "a file in the way");
    expect(await reopen()).toMatchObject({
      base: { files: 3 },
      warnings: [expect.stringContaining("cannot be saved")],
    });
  });

  test("in a run installs nothing, and says once that there is no embedder", async () => {
    const { reopen } = await library();
    const cache = scratchCache();
    const warnings = [expect.stringMatching(/retrieval is off.*foldwise knowledge search/)];
    expect(await reopen({ service: undefined })).toMatchObject({ base: undefined, warnings });
    expect(await reopen({ faiss: "faiss-cpu", interpreter: undefined })).toMatchObject({ warnings, embedded: [] });
    expect(await checkEmbeddings({})).toMatchObject({ status: "missing" });
    expect(readdirSync(cache)).toEqual([]);
  });

  test("ends when it is interrupted", async () => {
    const { server, reopen } = await library();
    const stop = new AbortController();
    server.fault = (input) => void (input.length > 1 && stop.abort());
    await expect(reopen({ faiss: "faiss-cpu", signal: stop.signal })).rejects.toMatchObject({ name: "AbortError" });
  });
});

describe("the service", () => {
  test("is asked again after a 429", async () => {
    const { server, reopen } = await library();
    const replies = [{ status: 429, headers: { "retry-after": "0" } }];
    server.fault = () => replies.shift();
    expect(await reopen()).toMatchObject({ base: { files: 3 }, warnings: [] });
  });

  test.each([
    ["status 404", { status: 404 }],
    ["one vector for each text", { json: { error: { code: 402 } } }],
    ["zeros", { json: { data: [{ embedding: [0, 0] }] } }],
  ])("that fails (%s) with no local model gives one warning", async (cause, reply) => {
    const { server, reopen } = await library();
    server.fault = () => reply;
    expect(await reopen()).toMatchObject({ base: undefined, warnings: [expect.stringContaining(cause)] });
  });

  test("that fails later does not end a run, but does fail a search command", async () => {
    const { server, reopen } = await library();
    const [run, command] = [await reopen(), await reopen({ download: true })];
    server.fault = () => ({ status: 402 });
    expect([await run.base?.search("moon"), await run.base?.search("moon")]).toEqual([[], []]);
    expect(run.warnings).toEqual([expect.stringContaining("status 402")]);
    await expect(command.base?.search("moon")).rejects.toMatchObject({ code: "KNOWLEDGE_SERVICE_FAILED" });
  });

  test("is checked for the doctor without showing its key", async () => {
    const { service } = (await library()).server;
    const good = await checkEmbeddings({ service, interpreter: process.env.FOLDWISE_PYTHON });
    expect(good).toEqual({ status: "ok", detail: expect.stringContaining("word-counts") });
    const bad = await checkEmbeddings({ service: { ...service, apiKey: "hunter2" } });
    expect(bad).toEqual({ status: "failed", detail: expect.stringContaining("status 401") });
    expect(bad.detail).not.toContain("hunter2");
  });
});

describe("splitting", () => {
  async function split(name: string, text: string) {
    const reading = readCells(name, Buffer.from(text));
    return "cells" in reading ? splitIntoExcerpts(reading.cells) : [];
  }

  test("a note goes by its headings, not by comments in its code", async () => {
    const note = "\uFEFF# A\r\none\r\n## B\r\n```\r\n# two\r\n```\r\n\r\nC\r\n---\r\nthree";
    expect(await split("a.md", note)).toEqual(["A\n\none", "A > B\n\n```\n# two\n```", "A > C\n\nthree"]);
  });

  test("a notebook goes by its cells, without outputs or images", async () => {
    const prose = '# Plot\nSee![chart](data:image/png;base64,AAAA)<img src="b.png"> here';
    const cells = notebook(["markdown", prose], ["code", "plot(x)"], ["raw", "hidden"], ["code", ""]);
    expect(await split("a.ipynb", cells)).toEqual(["Plot\n\nSee here", "Plot\n\nplot(x)"]);
  });

  test("a script goes by its cell marks, and long text by length", async () => {
    expect(await split("a.py", "# %%\nload()\n# %%\nfit()\n")).toEqual(["load()", "fit()"]);
    const lengths = (await split("a.md", "word ".repeat(1000))).map(({ length }) => length);
    expect(lengths.length).toBeGreaterThan(4);
    expect(Math.max(...lengths)).toBeLessThanOrEqual(1000);
  });
});
