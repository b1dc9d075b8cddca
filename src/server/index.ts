export { createHandler, type Handler } from './handler.js'
export type { Action, Authorize, HandlerOptions, Identify, Owner } from './options.js'
export { type RunningServer, type ServeOptions, serve } from './serve.js'
