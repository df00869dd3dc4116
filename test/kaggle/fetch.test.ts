import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { create } from "tar";
import { describe, expect, test } from "vitest";
import { filesIn } from "../../src/core/file-moves.js";
import { limitsFor, unpackArchive } from "../../src/core/unpack.js";
import { fetchCompetition } from "../../src/kaggle/index.js";
import { scratchFolder } from "../support/folders.js";
import { FILES, failure, harbour, SLUG } from "../support/kaggle-client.js";
import { refusal, zipOf } from "../support/kaggle-server.js";

const read = (folder: string, name: string) => readFileSync(join(folder, name), "utf8");
const tarOf = (cwd: string, names = readdirSync(cwd)) =>
  buffer(create({ cwd, gzip: true, preservePaths: true }, names));

describe("fetching a competition", () => {
  test("saves its files, reports progress, and sends no credentials to the storage host", async () => {
    const details = { title: "Harbour", evaluationMetric: "AUC", deadline: "2020-01-01T00:00:00Z" };
    const { kaggle, client, folder } = await harbour({ details: { ...details, isKernelsSubmissionsOnly: true } });
    const progress: unknown[] = [];

    const result = await fetchCompetition(client, SLUG, folder, { onProgress: (...step) => progress.push(step) });

    expect(result).toMatchObject({ ...details, codeOnly: true, closed: true, submissionsDisabled: false });
    expect(readdirSync(folder).sort()).toEqual(
      [".foldwise-kaggle.json", "description.md", ...Object.keys(FILES)].sort(),
    );
    expect(read(folder, "train.csv")).toBe(FILES["train.csv"]);
    const { length } = await zipOf(FILES);
    expect([progress[0], progress.at(-1)]).toEqual([
      [0, length],
      [length, length],
    ]);
    expect(kaggle.seen("download").map(({ headers }) => headers.authorization)).toEqual([undefined]);
  });

  test("writes Kaggle's pages as one description, and keeps the one in the archive", async () => {
    const { client, folder } = await harbour({
      files: { ...FILES, "description.md": "# Notes\nTides are in metres." },
      details: { title: "Harbour", evaluationMetric: "RMSE" },
      pages: {
        Evaluation: "<h2>Goal</h2><p>RMSE of the <b>log</b> of wait_time &gt; 0</p><script>track()</script>",
        description: "Ships\n=====\n```\n# a comment\n```",
        "data-description": "<table><tr><td>tide</td><td>height</td></tr></table>",
        rules: "No sharing.",
      },
    });

    await fetchCompetition(client, SLUG, folder);

    expect(read(folder, "description.md").split("\n\n## ")).toEqual([
      "# Harbour",
      "Overview\n\n### Ships\n```\n# a comment\n```",
      "Evaluation\n\nMetric: RMSE\n\n#### Goal\n\nRMSE of the **log** of wait_time > 0",
      "Data\n\n| tide | height |",
      "Description included with the data\n\n### Notes\nTides are in metres.\n",
    ]);
    expect(read(folder, "description.original.md")).toBe("# Notes\nTides are in metres.");
  });

  test("goes on with the metric alone when the pages are refused", async () => {
    const { kaggle, client, folder, warnings } = await harbour({ details: { evaluationMetric: "AUC" } });
    kaggle.intercept("ListCompetitionPages", () => refusal(404, "No pages"));
    await fetchCompetition(client, SLUG, folder);
    expect(read(folder, "description.md")).toContain("## Evaluation\n\nMetric: AUC");
    expect(warnings).toEqual([expect.stringContaining("No pages")]);
  });

  test("downloads again only when a file is damaged or the host changes the data", async () => {
    const { kaggle, client, folder } = await harbour();
    const downloaded = async () => (await fetchCompetition(client, SLUG, folder)).downloaded;
    expect((await Promise.all([downloaded(), downloaded()])).sort()).toEqual([false, true]);
    writeFileSync(join(folder, "description.md"), "My own words");

    writeFileSync(join(folder, "test.csv"), "id");
    expect(await downloaded()).toBe(true);
    expect(read(folder, "test.csv")).toBe(FILES["test.csv"]);

    kaggle.competition.files = { "train_v2.csv": "id\n" };
    expect([await downloaded(), await downloaded()]).toEqual([true, false]);
    expect(await filesIn(folder)).toEqual([".foldwise-kaggle.json", "description.md", "train_v2.csv"]);
    expect(read(folder, "description.md")).toBe("My own words");
    expect(kaggle.seen("DownloadDataFiles")).toHaveLength(3);
  });

  test("uses a whole copy when Kaggle is down, but not a partial one", async () => {
    const { kaggle, client, folder, warnings } = await harbour();
    await fetchCompetition(client, SLUG, folder);
    kaggle.intercept("GetCompetition", () => refusal(503, "Down"), Infinity);

    expect(await fetchCompetition(client, SLUG, folder)).toMatchObject({ title: SLUG, downloaded: false });
    expect(warnings).toEqual([expect.stringContaining("Using the copy")]);
    rmSync(join(folder, "train.csv"));
    await expect(fetchCompetition(client, SLUG, folder)).rejects.toMatchObject({ code: "KAGGLE_UNAVAILABLE" });
  });

  test("leaves the user's own file alone", async () => {
    const { client } = await harbour();
    const folder = scratchFolder({ "train.csv": "mine" });
    const expected = failure("KAGGLE_FOLDER_TAKEN", "train.csv");
    await expect(fetchCompetition(client, SLUG, folder)).rejects.toMatchObject(expected);
    expect(read(folder, "train.csv")).toBe("mine");

    rmSync(join(folder, "train.csv"));
    await fetchCompetition(client, SLUG, folder);
    expect(read(folder, "train.csv")).toBe(FILES["train.csv"]);
  });

  test("tells an unknown name from rules not accepted, and leaves no folder for either", async () => {
    const { client, folder } = await harbour({ rulesAccepted: false });
    const unknown = failure("KAGGLE_UNKNOWN_COMPETITION", '"harbor"');
    await expect(fetchCompetition(client, "harbor", folder)).rejects.toMatchObject(unknown);
    const rules = failure("KAGGLE_RULES_NOT_ACCEPTED", `https://www.kaggle.com/competitions/${SLUG}/rules`);
    await expect(fetchCompetition(client, SLUG, folder)).rejects.toMatchObject(rules);
    expect(existsSync(folder)).toBe(false);
  });

  test("says so when the folder cannot be made", async () => {
    const { client } = await harbour();
    const folder = join(scratchFolder({ data: "a file" }), "data", SLUG);
    await expect(fetchCompetition(client, SLUG, folder)).rejects.toMatchObject(failure("KAGGLE_CANNOT_WRITE", folder));
  });
});

describe("a download", () => {
  /** The first 5,000 bytes arrive, and the command ends there. */
  async function interrupted() {
    const setting = await harbour();
    const { kaggle, client, folder } = setting;
    kaggle.intercept("download", async (usual) => ({ ...(await usual()), cutAfter: 5000, stall: true }));
    const stop = new AbortController();
    const onProgress = (bytes: number) => bytes === 5000 && stop.abort();
    const fetching = fetchCompetition(client, SLUG, folder, { onProgress, signal: stop.signal });
    await expect(fetching).rejects.toMatchObject({ name: "AbortError" });
    expect(existsSync(join(folder, "train.csv"))).toBe(false);
    return setting;
  }

  test("goes on from where an earlier command stopped", async () => {
    const { kaggle, client, folder } = await interrupted();
    await fetchCompetition(client, SLUG, folder);
    expect(kaggle.seen("download").map(({ headers }) => headers.range)).toEqual([undefined, "bytes=5000-"]);
    expect(read(folder, "train.csv")).toBe(FILES["train.csv"]);
  });

  test("starts over when the server ignores the range", async () => {
    const { kaggle, client, folder } = await interrupted();
    kaggle.intercept("download", async () => ({ bytes: await zipOf(FILES) }));
    await fetchCompetition(client, SLUG, folder);
    expect(read(folder, "train.csv")).toBe(FILES["train.csv"]);
  });

  test("starts over when the file has changed meanwhile", async () => {
    const { kaggle, client, folder } = await interrupted();
    kaggle.competition.files = { ...FILES, "extra.csv": "a\n" };
    await fetchCompetition(client, SLUG, folder);
    expect(read(folder, "extra.csv")).toBe("a\n");
  });

  test.each([
    ["a lost connection", { cutAfter: 5000 }],
    ["a silent server", { cutAfter: 5000, stall: true }],
    ["an expired URL", { status: 403 }],
  ])("recovers from %s", async (_, fault) => {
    const { kaggle, client, folder } = await harbour({}, { timeoutMs: 300 });
    kaggle.intercept("download", async (usual) => ({ ...(await usual()), ...fault }));
    await fetchCompetition(client, SLUG, folder);
    expect(read(folder, "train.csv")).toBe(FILES["train.csv"]);
  });

  test("may come straight from the API, as a tar.gz", async () => {
    const { kaggle, client, folder } = await harbour();
    kaggle.intercept("DownloadDataFiles", async () => ({ bytes: await tarOf(scratchFolder(FILES)) }));
    await fetchCompetition(client, SLUG, folder);
    expect(read(folder, "test.csv")).toBe(FILES["test.csv"]);
  });

  test("that keeps failing its checksum is reported without its signed URL", async () => {
    const { kaggle, client, folder } = await harbour();
    kaggle.intercept("download", async (usual) => ({ ...(await usual()), bytes: Buffer.alloc(100) }), Infinity);
    const error = await fetchCompetition(client, SLUG, folder).catch((thrown) => thrown);
    expect(error).toMatchObject(failure("KAGGLE_DOWNLOAD_BROKEN", "checksum"));
    expect(error.stack).not.toContain("signed-secret");
  });
});

describe("unpacking", () => {
  test("opens archives within archives, keeps namesakes apart, and names what it left packed", async () => {
    const { client, folder, warnings } = await harbour({
      files: {
        "train.csv.zip": await zipOf({ "train.csv": "a", "__MACOSX/._train.csv": "" }, { forceZip64Format: true }),
        "extra/more.tar.gz": await tarOf(scratchFolder({ "deep.zip": await zipOf({ "deep.csv": "b", "x.zip": "" }) })),
        "test.csv": "c",
        "test.csv.zip": await zipOf({ "test.csv": "c" }),
        "v2.zip": await zipOf({ "test.csv": "other" }),
        "logs.7z": "7z",
      },
    });

    await fetchCompetition(client, SLUG, folder);

    const data = ["extra/deep.csv", "extra/x.zip", "logs.7z", "test.csv", "train.csv", "v2.zip/test.csv"];
    expect(await filesIn(folder)).toEqual([".foldwise-kaggle.json", "description.md", ...data]);
    expect(warnings).toEqual([expect.stringContaining("extra/x.zip, logs.7z")]);
  });

  const edited = (zip: Buffer, from: string, to: string) =>
    Buffer.from(zip.toString("latin1").replaceAll(from, to), "latin1");
  const tarWith = (entry: string) => {
    const root = scratchFolder({ "outside.csv": "x" });
    mkdirSync(join(root, "in"));
    symlinkSync("../outside.csv", join(root, "in/link"));
    return tarOf(join(root, "in"), [entry]);
  };
  test.each<[string, string, () => Promise<Buffer>]>([
    ["UNSAFE", "out of the folder", async () => edited(await zipOf({ "up/a.csv": "x" }), "up/", "../")],
    ["UNSAFE", "out of the folder", () => tarWith("../outside.csv")],
    ["UNSAFE", "is a link", () => tarWith("link")],
    ["UNSAFE", "is a link", () => zipOf({ link: "../outside.csv" }, { mode: 0o120777 })],
    ["BROKEN", "checksum", async () => edited(await zipOf({ a: "right" }, { compress: false }), "right", "wrong")],
    ["BROKEN", "inner.zip", async () => zipOf({ "inner.zip": (await zipOf(FILES)).subarray(0, 900) })],
    ["BROKEN", "zip, tar or tar.gz", async () => (await tarOf(scratchFolder(FILES))).subarray(0, 9000)],
    ["BROKEN", "zip, tar or tar.gz", async () => Buffer.from("<html>Sign in</html>")],
  ])("refuses an archive as %s: %s (%#)", async (code, text, archive) => {
    const { client, folder } = await harbour({ archive: await archive() });
    await expect(fetchCompetition(client, SLUG, folder)).rejects.toMatchObject(failure(`ARCHIVE_${code}`, text));
    expect(await filesIn(join(folder, ".."))).toEqual([]);
  });

  test.each([
    [{ bytes: 15_000 }, "more than 15000 bytes"],
    [{ entries: 3 }, "more than 3 entries"],
  ])("counts %j over all levels", async (limit, text) => {
    const inner = await zipOf({ "zeros.csv": Buffer.alloc(10_000) });
    const root = scratchFolder({ archive: await zipOf({ "a.zip": inner, "b.zip": inner }) });
    const options = { name: "it", limits: { ...limitsFor(0), ...limit } };
    const unpacking = unpackArchive(join(root, "archive"), join(root, "out"), options);
    await expect(unpacking).rejects.toMatchObject(failure("ARCHIVE_UNSAFE", text));
  });
});
