export type Rows = (string | number)[][];

/** Plain text throughout. Each format escapes it in its own way. */
export type Block =
  { text: string } | { command: string } | { bullets: readonly string[] } | { header: readonly string[]; rows: Rows };

export interface Section {
  title: string;
  blocks: Block[];
}

export const MOST_ROWS = 40;

function hasContent(block: Block): boolean {
  if ("rows" in block) return block.rows.length > 0;
  return "bullets" in block ? block.bullets.length > 0 : !("text" in block) || block.text.length > 0;
}

export function section(title: string, ...blocks: (Block | string | false | undefined)[]): Section {
  const given = blocks.flatMap((block) => (typeof block === "string" ? { text: block } : block || []));
  return { title, blocks: given.filter(hasContent) };
}
