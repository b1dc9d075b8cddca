import { stat } from 'node:fs/promises'
import { basename, extname, join, resolve } from 'node:path'
import * as z from 'zod'
import { checkOptions } from '../check-options.js'
import { type Agent, toolsOf } from '../define-agent.js'
import { type AgentOptions, agentOptions } from '../options.js'
import { findEntry, isAbsent, namesIn, readPromptFile } from '../text-file.js'
import { inFile } from './in-file.js'
import { CODE_EXTENSIONS, moduleLoader, withImports } from './modules.js'

type Options = Partial<AgentOptions>
type Load = ReturnType<typeof moduleLoader>

const AGENT_FILES = CODE_EXTENSIONS.map((extension) => `agent${extension}`)
const INSTRUCTIONS = ['instructions', 'Instructions', 'INSTRUCTIONS'].flatMap((stem) => [
  `${stem}.md`,
  `${stem}.MD`,
])
/** Nothing is loaded under any other spelling, since the sandbox can reserve only names that it is told. */
const OWN_NAMES = [...AGENT_FILES, ...INSTRUCTIONS, 'tools', 'skills', 'node_modules']
/** Helpers, tests, type declarations and editors' leavings. */
const NOT_A_TOOL = /^[._]|\.(test|spec|d)\.\w+$/i

const withoutModel = agentOptions.extend({ model: z.optional(agentOptions.shape.model) })

/** The options that a file or an agent folder holds. They may lack a model. */
export async function readAgentOptions(fileOrFolder: string): Promise<Options> {
  const path = resolve(fileOrFolder)
  const stats = await inFile(path, () =>
    stat(path).catch((error) =>
      Promise.reject(
        isAbsent(error) ? new Error('There is no such file or folder. `turnwise init` makes one.') : error,
      ),
    ),
  )
  const load = moduleLoader()
  if (stats.isDirectory()) return readFolder(path, load)
  const options = await readAgentFile(path, load)
  return { ...options, ownFiles: [...(options.ownFiles ?? []), ...(await withImports([path]))] }
}

function readAgentFile(path: string, load: Load): Promise<Options> {
  return inFile(path, async () => {
    if (!CODE_EXTENSIONS.includes(extname(path).toLowerCase()))
      throw new Error(`It is neither an agent's folder nor code (${CODE_EXTENSIONS.join(', ')}).`)
    const exported = await load(path)
    const options = 'settings' in Object(exported) ? (exported as Agent).options : exported
    checkOptions('its default export', withoutModel, options)
    return options as Options
  })
}

async function readFolder(folder: string, load: Load): Promise<Options> {
  const find = (name: string) => inFile(folder, () => findOwn(folder, name))
  const [instructionsFile, toolsFolder, skillsFolder] = await Promise.all(
    ['instructions.md', 'tools', 'skills'].map(find),
  )
  const agentFiles = (await Promise.all(AGENT_FILES.map(find))).filter((path) => path !== undefined)
  await inFile(folder, () => {
    if (agentFiles.length > 1)
      throw new Error(`It has ${agentFiles.map((path) => basename(path)).join(' and ')}. Keep one.`)
    if (!(agentFiles[0] ?? instructionsFile ?? toolsFolder ?? skillsFolder))
      throw new Error('It has no agent.ts, instructions.md, tools or skills. `turnwise init` writes them.')
  })

  const options = agentFiles[0] ? await readAgentFile(agentFiles[0], load) : {}
  const text = instructionsFile && (await inFile(instructionsFile, () => readPromptFile(instructionsFile)))
  const toolFiles = toolsFolder ? listTools(toolsFolder) : []
  const tools = { ...options.tools }
  for (const path of toolFiles) await inFile(path, () => addTool(tools, path, load))
  return {
    ...options,
    instructions: joinInstructions(text, options.instructions),
    tools,
    skills: [...(skillsFolder ? [skillsFolder] : []), ...(options.skills ?? [])],
    ownFiles: [
      ...(options.ownFiles ?? []),
      ...OWN_NAMES.map((name) => join(folder, name)),
      ...(await withImports([...agentFiles, ...toolFiles])),
    ],
  }
}

function findOwn(folder: string, name: string): string | undefined {
  const path = findEntry(folder, name)
  if (path && !OWN_NAMES.includes(basename(path)))
    throw new Error(`Rename ${basename(path)} to ${name}, if it is yours.`)
  return path
}

function listTools(folder: string): string[] {
  return namesIn(folder)
    .filter((name) => CODE_EXTENSIONS.includes(extname(name).toLowerCase()) && !NOT_A_TOOL.test(name))
    .map((name) => join(folder, name))
}

async function addTool(tools: NonNullable<Options['tools']>, path: string, load: Load): Promise<void> {
  const name = basename(path, extname(path))
  if (Object.hasOwn(tools, name))
    throw new Error(`Another file already gives a tool named ${name}. Rename one.`)
  const settings = checkOptions('its default export', withoutModel, { tools: { [name]: await load(path) } })
  toolsOf(settings)
  Object.assign(tools, settings.tools)
}

function joinInstructions(text: string | undefined, own: Options['instructions']): Options['instructions'] {
  if (!text || !own) return text || own
  return typeof own === 'string' ? `${text}\n\n${own}` : async (session) => `${text}\n\n${await own(session)}`
}
