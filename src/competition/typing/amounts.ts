import { listed } from "../../core/lists.js";
import type { FileReader } from "../reading/file-reader.js";
import { currenciesIn, type NumberSpelling, numberSpelling, toNumber } from "../reading/numbers.js";

interface Files {
  train: FileReader;
  test?: FileReader | undefined;
  warn: (message: string) => void;
}

/** How train spells a column of numbers. What neither file settles is named in a warning. */
export function settleAmount(name: string, { train, test, warn }: Files): NumberSpelling {
  const inTest = test?.numberStyle(name);
  const isGuide = inTest?.isProven && test?.table.separator === train.table.separator;
  const own = train.numberStyle(name);
  const { style, doubtful } = own.doubtful && isGuide ? train.numberStyle(name, inTest?.style) : own;
  if (doubtful !== undefined) {
    warn(
      `In "${name}" of ${train.table.file}, the mark in ${JSON.stringify(doubtful)} could part thousands or decimals. It is read as ${toNumber(doubtful, style)}; if that is wrong, save the column with no thousands separator and a decimal point.`,
    );
  }
  const cells = [...train.sample(name), ...(test?.sample(name) ?? [])];
  const rounded = cells.find((cell) => /^\d[.,]\d{1,5}E\+1\d$/.test(cell));
  if (rounded && cells.some((cell) => /^\d{12,}$/.test(cell)))
    warn(
      `"${name}" has long numbers that a spreadsheet has rounded, such as ${rounded}. If they are keys, save them again as text.`,
    );
  const currencies = currenciesIn(cells);
  if (currencies.length > 1)
    warn(
      `"${name}" holds amounts in ${listed(currencies)}. They are read as bare numbers; convert them to one currency.`,
    );
  return numberSpelling(train.sample(name), style);
}
