export { type Agent, defineAgent } from './agent/define-agent.js'
export { loadAgent } from './agent/load-agent.js'
export type { AgentOptions, ModelErrorHook, SessionIdentity } from './agent/options.js'
export type { TokenCounter } from './compaction/count.js'
export type { CutOptions } from './compaction/cut.js'
export {
  clearToolResults,
  compose,
  evictOldest,
  type SummarizeOptions,
  summarizeOldest,
} from './compaction/strategies.js'
export type { CompactionInput, CompactionStrategy } from './compaction/strategy.js'
export type { AppFold } from './conversation/app-records.js'
export {
  CONTEXT_OVERFLOW_CODE,
  type ErrorCode,
  type TurnError,
  TurnwiseError,
} from './conversation/errors.js'
export type { SessionEvent, StoredEvent } from './conversation/events.js'
export type {
  AssistantMessage,
  Content,
  Json,
  Message,
  Meta,
  Part,
  Todo,
  ToolCall,
  ToolMessage,
  UserMessage,
} from './conversation/messages.js'
export type { ModelRef } from './conversation/model-ref.js'
export type {
  AppRecord,
  Approval,
  CompactionPlan,
  CompactionReason,
  CompactionReport,
  SendMode,
  TurnResult,
} from './conversation/records.js'
export type { SessionStatus } from './conversation/standing.js'
export type { TranscriptPage } from './conversation/transcript.js'
export type { Usage } from './conversation/usage.js'
export type { SessionView } from './conversation/view.js'
export { createHarness, type HarnessOptions } from './harness/create-harness.js'
export { fromSession, type SessionStepInput } from './harness/from-session.js'
export { runSchedules, type ScheduleRunner, type ScheduleRunnerOptions } from './harness/run-schedules.js'
export type * from './harness/types.js'
export { turnMachine } from './machines/turn.js'
export type { AiSdkModelSpec, ModelSettings, ModelSpec, Price, ServerModelSpec } from './models/spec.js'
export { openStore } from './persistence/open-store.js'
export type {
  Claim,
  Commit,
  ListQuery,
  NewSession,
  SessionInfo,
  SessionList,
  Store,
  StoredRecord,
} from './persistence/store.js'
export { createSandbox } from './sandbox/create-sandbox.js'
export type { SandboxFactory, SandboxOptions } from './sandbox/options.js'
export type {
  ByteRange,
  ExecOptions,
  ExecResult,
  OutputStream,
  RipgrepOptions,
  Sandbox,
} from './sandbox/sandbox.js'
export { builtins } from './tools/builtins.js'
export { defineTool, type Tool, type ToolContext, toolContent } from './tools/define-tool.js'
export type { McpApproval } from './tools/mcp/options.js'
export type { SearchFunction, SearchResult } from './tools/web/options.js'
