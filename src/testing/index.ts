export type { ToolRun } from './paths/cast.js'
export { turnTransitions } from './paths/chart.js'
export { type PathMoment, type PlayOptions, playPath } from './paths/play-path.js'
export { type TurnPath, turnPath, turnPaths } from './paths/turn-paths.js'
export type { TurnStep } from './paths/world.js'
export { type ConformanceCase, sandboxConformance } from './sandbox-conformance.js'
export {
  type Script,
  type ScriptedModel,
  type ScriptedModelOptions,
  scriptedModel,
} from './scripted-model.js'
export { countRequestTokens } from './scripted-model-history.js'
export {
  calls,
  type FailureOptions,
  fails,
  type Gate,
  gate,
  overflows,
  type ReplyOptions,
  type ScriptedCall,
  type ScriptedMessage,
  type ScriptedRequest,
  type Step,
  says,
} from './scripted-model-steps.js'
export { type StoreCheck, type StoreFactory, storeConformance } from './store-conformance.js'
