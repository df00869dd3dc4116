import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { FoldwiseError } from "../run/errors.js";
import { listed } from "../run/lists.js";

export interface CompetitionFiles {
  train: string;
  test: string;
  sample: string | undefined;
  /** Tables that are none of the above. */
  others: string[];
  description: string;
}

const TABLE = /\.(csv|tsv|txt)(\.gz)?$|\.parquet$/i;
const DESCRIPTION = /^(task_)?description\.(md|txt)$/i;
/** For each role, the stems that name it, from the surest to the loosest. */
const STEMS = {
  train: [/^train$/, /^train(ing)?[-_ ]?(data|set)?$/, /(^|[-_ ])train(ing)?($|[-_ ])/],
  test: [/^test$/, /^test(ing)?[-_ ]?(data|set)?$/, /(^|[-_ ])test(ing)?($|[-_ ])/],
  sample: [/^sample[-_ ]?submission$/, /sample.*(submi|solution)|submi.*(sample|format|example)/, /submission/],
};

export function findFiles(folder: string): CompetitionFiles {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    throw new FoldwiseError("FOLDER_NOT_FOUND", {
      problem: `${folder} is not a folder.`,
      remedy: "Pass the folder that holds train.csv and test.csv.",
    });
  }
  const names = readdirSync(folder)
    .filter((name) => !name.startsWith(".") && statSync(join(folder, name), { throwIfNoEntry: false })?.isFile())
    .sort();
  const tables = names.filter((name) => TABLE.test(name) && !/description|readme|licen[cs]e/i.test(name));

  const find = (role: keyof typeof STEMS): string | undefined => {
    for (const stem of STEMS[role]) {
      const matches = tables.filter((name) => stem.test(name.replace(TABLE, "").toLowerCase()));
      if (matches.length === 1) return matches[0];
      if (matches.length === 0) continue;
      throw new FoldwiseError("FILE_AMBIGUOUS", {
        problem: `Which is the ${role} table in ${folder}: ${listed(matches)}?`,
        remedy: `Keep one, or name it ${role === "sample" ? "sample_submission" : role}.csv.`,
      });
    }
    return undefined;
  };
  const required = (role: "train" | "test"): string => {
    const name = find(role);
    if (name) return name;
    throw new FoldwiseError("FILE_NOT_FOUND", {
      problem: `${folder} has no ${role} table. ${names.length > 0 ? `It holds ${listed(names)}.` : "It holds no files."}`,
      remedy: `Add ${role}.csv (.tsv, .csv.gz and .parquet work too).`,
    });
  };

  const [train, test, sample] = [required("train"), required("test"), find("sample")];
  return {
    train: join(folder, train),
    test: join(folder, test),
    sample: sample && join(folder, sample),
    others: tables.filter((name) => ![train, test, sample].includes(name)).map((name) => join(folder, name)),
    description: names
      .filter((name) => DESCRIPTION.test(name))
      .map((name) => readFileSync(join(folder, name), "utf8"))
      .join("\n\n"),
  };
}
