import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addToKnowledge, saveNote } from "../../src/knowledge/index.js";
import { scratchFolder } from "../support/folders.js";

test("files and folders are copied in once, without what is not a note", async () => {
  const from = scratchFolder({ "a.md": "A", "mine/deep/b.py": "b = 1", "mine/data.csv": "", "mine/cut.ipynb": "{" });
  const folder = join(scratchFolder(), "knowledge");
  const paths = [join(from, "a.md"), join(from, "mine")];
  const copies = [join(folder, "a.md"), join(folder, "mine/deep/b.py")];

  const warnings = [expect.stringContaining("mine/cut.ipynb")];
  expect(await addToKnowledge(paths, folder)).toEqual({ added: copies, unchanged: [], warnings });
  expect(readFileSync(join(folder, "mine/deep/b.py"), "utf8")).toBe("b = 1");
  expect(await addToKnowledge(paths, folder)).toMatchObject({ added: [], unchanged: copies });
  expect(await addToKnowledge([folder], folder)).toMatchObject({ added: [], unchanged: copies });
});

test.each([
  [["new.md", "a.md"], "KNOWLEDGE_NAME_TAKEN", "a.md"],
  [["new.md", "other/new.md"], "KNOWLEDGE_NAME_TAKEN", "other/new.md"],
  [["new.md", "absent.md"], "KNOWLEDGE_NOTHING_TO_ADD", "does not exist"],
  [["paper.pdf"], "KNOWLEDGE_NOTHING_TO_ADD", ".md, .ipynb or .py"],
  [["cut.ipynb"], "KNOWLEDGE_NOTHING_TO_ADD", "not valid JSON"],
])("adding %j changes nothing: %s", async (names, code, text) => {
  const from = scratchFolder({ "a.md": "new", "new.md": "1", "other/new.md": "2", "paper.pdf": "", "cut.ipynb": "{" });
  const folder = scratchFolder({ "a.md": "old" });
  const paths = names.map((name) => join(from, name));

  await expect(addToKnowledge(paths, folder)).rejects.toMatchObject({ code, message: expect.stringContaining(text) });

  expect([readdirSync(folder), readFileSync(join(folder, "a.md"), "utf8")]).toEqual([["a.md"], "old"]);
});

test("a saved note stays inside the folder and replaces its earlier version", async () => {
  const folder = scratchFolder();
  await saveNote(folder, "runs/../harbour 12:30", "first");
  const path = await saveNote(folder, "runs/../harbour 12:30", "second");
  expect([path, readFileSync(path, "utf8")]).toEqual([join(folder, "runs/-/harbour-12-30.md"), "second"]);
  await expect(saveNote(path, "below a file", "")).rejects.toMatchObject({ code: "KNOWLEDGE_CANNOT_WRITE" });
});
