import type { Tool } from './define-tool.js'

export const sandboxTools: Record<string, Tool> = {}
