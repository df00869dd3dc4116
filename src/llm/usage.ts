/** Tokens, and what they cost where the service says. An absent cost is unknown, not zero. */
export interface Usage {
  input: number;
  output: number;
  cost?: number;
}

export const NO_USAGE: Readonly<Usage> = { input: 0, output: 0 };

export function addUsage(one: Usage, other: Usage): Usage {
  const tokens = { input: one.input + other.input, output: one.output + other.output };
  if (one.cost === undefined && other.cost === undefined) return tokens;
  return { ...tokens, cost: (one.cost ?? 0) + (other.cost ?? 0) };
}

/** A rule of thumb, because every model has its own tokenizer and fetching one would call a third party. */
export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / 4);
}
