/** Five significant digits, with no exponent at the sizes that scores have. */
export const figure = (value: number): string =>
  Math.abs(value) >= 1e5 && Math.abs(value) < 1e15 ? value.toFixed(0) : String(Number(value.toPrecision(5)));

export const percent = (share: number, digits = 0): string => `${(100 * share).toFixed(digits)}%`;

export const count = (value: number): string => value.toLocaleString("en-US");

export function duration(seconds: number): string {
  const whole = Math.round(seconds);
  return seconds < 100 ? `${seconds.toFixed(1)} s` : `${Math.floor(whole / 60)} min ${whole % 60} s`;
}

/** Users' text on one line, with nothing that a terminal would act on. */
export const oneLine = (text: string): string => text.replace(/\p{Cc}+/gu, " ");

/** Users' text, made to show as itself in Markdown. An underscore inside a word means nothing there. */
export const markdownText = (text: string): string =>
  oneLine(text).replace(/[\\`*[\]<>|&~]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu, "\\$&");

export function markdownTable(header: readonly string[], rows: readonly (readonly (string | number)[])[]): string {
  const line = (cells: readonly (string | number)[]) =>
    `| ${cells.map((cell) => markdownText(String(cell))).join(" | ")} |`;
  return [line(header), line(header.map(() => "---")), ...rows.map(line)].join("\n");
}

export function textTable(rows: readonly (readonly string[])[], indent = ""): string {
  const cells = rows.map((row) => row.map(oneLine));
  const widths = (cells[0] ?? []).map((_, column) =>
    Math.min(40, Math.max(...cells.map((row) => row[column]?.length ?? 0))),
  );
  return cells
    .map(
      (row) =>
        indent +
        row
          .map((cell, column) => cell.padEnd(widths[column] ?? 0))
          .join("  ")
          .trimEnd(),
    )
    .join("\n");
}
