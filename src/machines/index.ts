export type { Progress } from '../conversation/progress.js'
export type { Entry } from '../conversation/records.js'
export { turnMachine } from './turn.js'
export type * from './types.js'
