import { z } from "zod";
import type { Operator } from "./operator.js";

type Schema = z.core.JSONSchema.JSONSchema;

function typeText(schema: Schema): string {
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join("|");
  if (schema.anyOf) return schema.anyOf.map(typeText).join("|");
  if (schema.type === "array") return `[${typeText(schema.items as Schema)}]`;
  if (schema.type !== "object") return [schema.type].flat().join("|");
  const fields = Object.entries((schema.properties ?? {}) as Record<string, Schema>).map(([name, field]) =>
    "default" in field
      ? `${name}: ${typeText(field)} = ${JSON.stringify(field.default)}`
      : `${name}${schema.required?.includes(name) ? "" : "?"}: ${typeText(field)}`,
  );
  return `{${fields.join(", ")}}`;
}

/** An operator's params in one line, for prompts and docs. `omit` names those that the reader may not set. */
export function signatureOf({ params }: Operator, omit: readonly string[] = []): string {
  const shape = Object.entries(params.shape).filter(([name]) => !omit.includes(name));
  return typeText(z.toJSONSchema(z.object(Object.fromEntries(shape)), { io: "input" }));
}

export const operatorLine = (operator: Operator, omit: readonly string[] = []): string =>
  `${operator.type} ${signatureOf(operator, omit)}: ${operator.description}`;

export function isWholeParam({ params }: Operator, name: string): boolean {
  return typeText(z.toJSONSchema(params.shape[name])) === "integer";
}
