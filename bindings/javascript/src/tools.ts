// Tools, and the schemas of zod and its like.

import { invalid } from "./results.js";

export type JsonSchema = Record<string, unknown>;

type Checked<T> = { value: T; issues?: undefined } | { issues: readonly { message: string }[] };

/** A Standard Schema that can also give its JSON Schema, as those of zod 4.2 and later can. */
export interface Schema<T = unknown> {
  "~standard": {
    validate(value: unknown): Checked<T> | Promise<Checked<T>>;
    jsonSchema: { input(options: { target: "draft-2020-12" }): JsonSchema };
  };
}

export interface Tool<Arguments = unknown> {
  name: string;
  description: string;
  parameters: Schema<Arguments> | JsonSchema;
  /**
   * A session runs this, and gives the model its result or its error. Without it, calls come back
   * in the reply. The signal is aborted when the task ends.
   */
  execute?(input: Arguments, context: { signal: AbortSignal }): unknown;
}

/** Gives `execute` the type of the schema's values. */
export function tool<Arguments>(definition: Tool<Arguments>): Tool {
  return definition;
}

function standard<T>(schema: Schema<T> | JsonSchema): Schema<T>["~standard"] | undefined {
  return (schema as Partial<Schema<T>> | undefined)?.["~standard"];
}

export function jsonSchemaOf(schema: Schema | JsonSchema, field: string): unknown {
  const library = standard(schema);
  if (!library) return schema;
  if (!library.jsonSchema) throw invalid(field, "this schema library gives no JSON Schema");
  const { $schema: _, ...rest } = library.jsonSchema.input({ target: "draft-2020-12" });
  return rest;
}

/** A schema can refuse or change what its JSON Schema allows. */
export async function parse<T>(schema: Schema<T> | JsonSchema, json: string): Promise<T> {
  const value = JSON.parse(json);
  const checked: Checked<T> = (await standard(schema)?.validate(value)) ?? { value };
  if (checked.issues) throw new Error(checked.issues.map((issue) => issue.message).join("; "));
  return checked.value;
}

export function describe({ name, description, parameters }: Tool): object {
  return { name, description, parameters: jsonSchemaOf(parameters, "tools") };
}
