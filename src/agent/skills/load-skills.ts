import { statSync } from 'node:fs'
import { dirname } from 'node:path'
import * as z from 'zod'
import { defineTool } from '../../tools/define-tool.js'
import { inFile } from '../folder/in-file.js'
import type { Addition } from '../kit.js'
import { readPromptFile } from '../text-file.js'
import { skillFiles } from './find-skills.js'
import { parseSkill, type Skill } from './parse-skill.js'

type Skills = Map<string, Skill & { file: string }>

const loaded = new WeakMap<readonly string[], Addition>()

/** The list of skills for the prompt, and the tool that gives their bodies. An agent's sessions share them. */
export async function loadSkills(paths: readonly string[]): Promise<Addition> {
  const addition = loaded.get(paths) ?? additionOf(await readSkills(paths))
  loaded.set(paths, addition)
  return addition
}

async function readSkills(paths: readonly string[]): Promise<Skills> {
  for (const path of paths)
    await inFile(path, () => {
      if (!statSync(path, { throwIfNoEntry: false })?.isDirectory())
        throw new Error('`skills` names this, but it is no folder.')
    })
  const skills: Skills = new Map()
  for (const file of skillFiles(paths))
    await inFile(file, () => {
      const skill = parseSkill(readPromptFile(file))
      const other = skills.get(skill.name)
      if (other) throw new Error(`${other.file} is named ${skill.name} too. Rename one.`)
      skills.set(skill.name, { ...skill, file })
    })
  return skills
}

function additionOf(skills: Skills): Addition {
  if (skills.size === 0) return {}
  const loadSkill = defineTool({
    description: "Load a skill's instructions.",
    input: z.object({ name: z.string() }),
    replay: 'safe',
    execute({ name }) {
      const skill = skills.get(name)
      if (!skill)
        throw new Error(`There is no skill named ${name}. The skills are: ${[...skills.keys()].join(', ')}.`)
      return `[From ${skill.file}. Paths in it start at ${dirname(skill.file)}, which is read-only.]\n\n${skill.body}`
    },
  })
  const list = [...skills.values()].map(({ name, description }) => `- ${name}: ${description}`).join('\n')
  return {
    text: `Skills are instructions for particular tasks. When a task fits one, call load_skill before you start, and again if its text is no longer in the conversation.\n${list}`,
    tools: [['load_skill', loadSkill]],
  }
}
