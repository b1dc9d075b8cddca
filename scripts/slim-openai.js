import { readFile } from 'node:fs/promises'

const EDITS = [
  // turnwise only calls `post`. The typed endpoints are four fifths of the client.
  [
    /openai[\\/]client\.mjs$/,
    /^(import .*\.\/resources\/.*|\s*this\.\w+ = new API\..*|OpenAI\.\w+ = (?!_a)\w+;)$/gm,
    '',
  ],
  // To read the global `Headers` loads all of Node's fetch, here only for a log that is off.
  [/openai[\\/]internal[\\/]utils[\\/]log\.mjs$/, 'details.headers instanceof Headers', 'false'],
]

/** An esbuild plugin that leaves out the parts of OpenAI's client that would delay the first model call. */
export const slimOpenai = {
  name: 'slim-openai',
  setup(build) {
    for (const [filter, unwanted, replacement] of EDITS) {
      build.onLoad({ filter }, async ({ path }) => {
        const source = await readFile(path, 'utf8')
        const contents = source.replace(unwanted, replacement)
        if (contents === source) throw new Error(`${path} has changed. Update scripts/slim-openai.js.`)
        return { contents: `/*! Changed by turnwise: unused parts are left out. */\n${contents}` }
      })
    }
  },
}
