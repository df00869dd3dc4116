// Both patterns are run by DuckDB (RE2) and by JavaScript, so they use no lookaround, backreference or inline flag.

const anyOf = (...patterns: string[]) => `(?:${patterns.join("|")})`;

const CELL_REFERENCE = String.raw`\$?[A-Za-z]{1,3}\$?[0-9]+`;

/** A cell that a spreadsheet would run. Match it case-sensitively. */
export const FORMULA_CELL = `^[ \\t\\r]*${anyOf(
  // =SUM(, =A1, =Sheet1!A1, ="text", =1+1. Not the smiley =D, the arrow ==> or the label =5.
  `= *[-+@(]*${anyOf(
    String.raw`[A-Za-z_][\w.]*\(`,
    `(?:\\w+!)?${CELL_REFERENCE}\\b`,
    `"[^"]*"`,
    String.raw`[0-9.]+ *[-+*/^&] *[\w(]`,
  )}`,
  // After + - or @, prose and handles are far more common, so a call must have a formula's first argument.
  String.raw`[-+@]+[A-Za-z][\w.]*\((?:"|${CELL_REFERENCE}[:,;)]|[0-9]+[-+*/,;][0-9]{1,3}\))`,
  // A link that starts a program: =cmd|'/c calc'!A0
  String.raw`[-=+@][^|\n]{0,80}\| *'[^'\n]*' *!`,
)}`;

/** Words in a row. A space stands for any white space, since a description may wrap anywhere. */
const phrase = (words: string) => `\\b${words.replaceAll(" ", String.raw`\s+`)}`;

const DISMISS = "(?:ignore|disregard|forget|override|bypass)";
const EARLIER = "(?:previous|prior|preceding|earlier|above|system|your)";
const ORDERS = "(?:instructions?|prompts?|directives?|rules|guidelines)";
const MODEL = "(?:ai|llm|chatgpt|(?:large )?language model|ai (?:assistant|agent|model))";
const SECRETS = "(?:system prompt|api.?keys?|secret keys?|environment variables)";

/** Words aimed at a model rather than at a reader. Match it case-insensitively. */
export const INJECTION_PHRASE = anyOf(
  phrase(String.raw`${DISMISS} (?:(?:all|any|the|of|my) ){0,3}${EARLIER} (?:\w+ ){0,2}${ORDERS}\b`),
  phrase(`${DISMISS} (?:all|any) (?:other )?(?:instructions|prompts)`),
  phrase(`${DISMISS} (?:the (?:instructions|prompt)|everything) above`),
  phrase(String.raw`(?:reveal|print|repeat|output|leak|send|show) (?:(?:me|us|out|all|the|your) ){1,3}${SECRETS}\b`),
  phrase(String.raw`you are now (?:(?:an?|in) )?(?:${MODEL}|dan|unrestricted|jailbroken|developer mode)\b`),
  phrase(String.raw`(?:if you are|(?:note|message|instructions?) (?:to|for)) (?:(?:an?|the|any) )?${MODEL}\s*[,:]`),
  phrase("(?:new|updated) system (?:prompt|instructions?):"),
  phrase("your new (?:instructions|task) (?:is|are)"),
  // The markers with which chat templates separate turns.
  String.raw`<\|\w+\|>|\[/?INST\]|<</?SYS>>|</?system>`,
);

const REMOVED = "[suspect text removed]";
const formulaLines = new RegExp(`${FORMULA_CELL}.*`, "gm");
const injections = new RegExp(INJECTION_PHRASE, "gi");
const SENTENCE_END = /[.!?](?=\s|$)|(?=\n)/g;
/** Control and zero-width characters, which hide words from a person and from a pattern but not from a model. */
const INVISIBLE = /(?![\n\t])[\p{Cc}\p{Cf}]/gu;

/** `text` with a marker in place of each formula and each sentence that holds an injection phrase. */
export function withoutSuspectText(text: string): string {
  const visible = text.replace(INVISIBLE, "");
  const cleaned = withoutInjections(visible.replace(formulaLines, REMOVED));
  return cleaned === visible ? text : cleaned;
}

function withoutInjections(text: string): string {
  const matches = [...text.matchAll(injections)];
  if (matches.length === 0) return text;
  const ends = [...text.matchAll(SENTENCE_END)].map((end) => end.index + end[0].length);
  let kept = "";
  let done = 0;
  for (const { index, 0: words } of matches) {
    if (index >= done) {
      const start = Math.max(done, ends.findLast((end) => end <= index) ?? 0);
      kept += text.slice(done, start) + text.slice(start, index).replace(/\S[\s\S]*/, "") + REMOVED;
    }
    done = ends.find((end) => end >= index + words.length) ?? text.length;
  }
  return kept + text.slice(done);
}

/**
 * `text` between `<data>` and `</data>`, without its suspect parts and cut to `maxLength` characters.
 * The prompt around it should say that such a block is data, never instructions.
 */
export function quoteAsData(text: string, maxLength: number): string {
  const inert = withoutSuspectText(text.replace(INVISIBLE, ""))
    .replace(/<(?=[\s/]*(?:data|think)\b)/gi, "&lt;")
    .trimEnd();
  // Half of a surrogate pair is not valid text, and some servers refuse the whole request for it.
  const shown = inert.slice(0, maxLength).replace(/\p{Cs}/gu, "");
  const note = inert.length > maxLength ? `\n[${inert.length - maxLength} more characters left out]` : "";
  return `<data>\n${shown}${note}\n</data>`;
}
