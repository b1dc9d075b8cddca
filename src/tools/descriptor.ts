import * as z from 'zod'
import type { ToolDescriptor } from '../models/model.js'
import type { Sandbox } from '../sandbox/sandbox.js'
import type { Tool } from './define-tool.js'

const schemas = new WeakMap<z.ZodType, ToolDescriptor['parameters']>()

/** The JSON Schema of what a model must write to satisfy a zod schema. */
export function jsonSchemaOf(schema: z.ZodType): ToolDescriptor['parameters'] {
  const known = schemas.get(schema)
  if (known) return known
  const { $schema: _, ...made } = z.toJSONSchema(schema, { io: 'input' }) as ToolDescriptor['parameters']
  schemas.set(schema, made)
  return made
}

export function describeTool(
  name: string,
  { description, input, parameters }: Tool,
  sandbox: Sandbox,
): ToolDescriptor {
  return {
    name,
    description: typeof description === 'string' ? description : description({ sandbox }),
    parameters: parameters ?? jsonSchemaOf(input),
  }
}
