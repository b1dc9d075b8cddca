import { recall } from './recall.js'
import { sandboxTools } from './sandbox-tools.js'
import { todo } from './todo.js'
import { webFetch } from './web-fetch.js'
import { webSearch } from './web-search.js'

/** The tools that every agent has by default. Spread one to change it: `{ ...builtins.bash, approval: true }`. */
export const builtins = { ...sandboxTools, web_fetch: webFetch, web_search: webSearch, todo, recall }
