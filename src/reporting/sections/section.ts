export type Rows = (string | number)[][];

/** Plain text throughout. Each format escapes it in its own way. */
export type Block = { text: string } | { bullets: readonly string[] } | { header: readonly string[]; rows: Rows };

export interface Section {
  title: string;
  blocks: Block[];
}

export const MOST_ROWS = 40;

const hasContent = (block: Block): boolean =>
  ("text" in block ? block.text : "bullets" in block ? block.bullets : block.rows).length > 0;

export function section(title: string, ...blocks: (Block | string | false | undefined)[]): Section {
  const given = blocks.flatMap((block) => (typeof block === "string" ? [{ text: block }] : block ? [block] : []));
  return { title, blocks: given.filter(hasContent) };
}
