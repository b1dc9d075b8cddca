import { recall } from './recall.js'
import { sandboxTools } from './sandbox-tools.js'
import { todo } from './todo.js'

/** The tools that every agent has by default. Spread one to change it: `{ ...builtins.bash, approval: true }`. */
export const builtins = { ...sandboxTools, todo, recall }
