import { COMMON_PARAMS } from "../src/families/family.js";
import { CATALOGUE } from "../src/families/index.js";
import { signatureOf } from "../src/solution/signature.js";

/** The list in docs/operators.md. A test holds the two equal; `npx vitest run test/solution/graph -u` rewrites the page. */
export function operatorDocs(): string {
  const entries = [...CATALOGUE.values()].map((operator) => {
    const signature = signatureOf(operator, operator.type.startsWith("model.") ? COMMON_PARAMS : []);
    const scope = operator.output === "features" ? ` (${operator.scopeOf ? "as its params say" : operator.scope})` : "";
    return `- \`${operator.type}\`${scope}: ${operator.description}${signature === "{}" ? "" : `\n  \`${signature}\``}`;
  });
  return `${entries.join("\n")}\n`;
}
