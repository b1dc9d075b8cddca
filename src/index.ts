export {
  CONTEXT_OVERFLOW_CODE,
  type ErrorCode,
  type TurnError,
  TurnwiseError,
} from './conversation/errors.js'
export type { AiSdkModelSpec, ModelSettings, ModelSpec, Price, ServerModelSpec } from './models/spec.js'
export { defineTool, type Tool, type ToolContext, toolContent } from './tools/define-tool.js'
