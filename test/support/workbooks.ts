import writeWorkbook from "write-excel-file/node";

type Cell = string | number | boolean | Date | null;

export function workbook(sheets: Record<string, Cell[][]>): Promise<Buffer> {
  const written = Object.entries(sheets).map(([sheet, data]) => ({ sheet, data, dateFormat: "yyyy-mm-dd hh:mm" }));
  return writeWorkbook(written).toBuffer();
}
