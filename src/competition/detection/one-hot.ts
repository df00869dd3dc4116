import { type LabelReading, labelSql } from "../label-reading.js";
import type { FileReader } from "../reading/file-reader.js";
import { spelledName } from "../reading/names.js";
import { truthOf } from "../reading/truth.js";
import type { Target } from "../task.js";
import { classReading, type Labels } from "./labels.js";

/** The score is then a mean over yes-or-no targets, even if they exclude one another. */
const BY_COLUMN =
  /column[- ]?wise|\b(each|per|every) (target|column|label)\b[^.]{0,40}\b(mean|averag)|averaged? (over|across) (\w+ ){0,2}(targets|columns|labels)/i;
const LEAST_SHARE = 0.99;

/** The one target of classes that several yes-or-no columns spell, if each row has a yes in exactly one of them. */
export async function oneHotTarget(
  train: FileReader,
  all: readonly Labels[],
  description: string,
): Promise<{ target: Target; reading: LabelReading } | undefined> {
  const isFlag = ({ classes }: Labels) =>
    classes?.length === 2 && classes.every(({ name }) => truthOf(name) !== undefined);
  if (all.length < 2 || !all.every(isFlag) || BY_COLUMN.test(description)) return undefined;
  const flags = all.map(({ column, classes = [] }) =>
    classReading(
      column,
      classes,
      classes.map(({ name }) => Number(truthOf(name))),
    ),
  );
  const reading: LabelReading = { as: "one-hot", flags };
  const listed = `[${flags.map((flag) => labelSql(flag, train)).join(", ")}]`;
  const [share = 0] = await train.db.numbers(`SELECT avg((list_sum(${listed}) = 1)::INT) FROM ${train.table.name}`);
  if (share < LEAST_SHARE) return undefined;
  const columns = all.map(({ column }) => column);
  return {
    target: {
      name: columns.join("/"),
      kind: columns.length === 2 ? "binary" : "multiclass",
      classes: columns.map((column) => spelledName(column, train.table)),
      columns,
    },
    reading,
  };
}
