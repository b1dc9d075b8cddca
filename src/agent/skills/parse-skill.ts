import { parse } from 'yaml'
import * as z from 'zod'
import { checkOptions } from '../check-options.js'

export interface Skill {
  name: string
  description: string
  body: string
}

const FRONTMATTER = /^---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)(.*)$/s
/** Many published skills have `description: Use when: ...`, which YAML refuses. */
const BARE_COLON = /^(description:) +(?![\s"'|>])(?=.*: )/m

const frontmatter = z.object(
  {
    name: z
      .string('is missing')
      .regex(/^[\p{L}\p{N}_ -]{1,64}$/u, 'expected 1 to 64 letters, digits or hyphens'),
    description: z.string('is missing').trim().min(1, 'is empty').max(4096, 'is over 4,096 characters'),
  },
  'expected the lines `name: ...` and `description: ...`',
)

/** Reads a SKILL.md of the Agent Skills format. Fields that only other clients use are passed over. */
export function parseSkill(text: string): Skill {
  const [, head, body = ''] = FRONTMATTER.exec(text) ?? []
  if (head === undefined)
    throw new Error(
      'It must start with a line of ---, then `name: ...` and `description: ...`, then another ---.',
    )
  // Text pasted from a web page has no-break spaces, which YAML does not take for spaces.
  const yaml = head.replaceAll('\u00a0', ' ').replace(BARE_COLON, '$1 >-\n ')
  // The first line is kept, so that an error's line number is the file's.
  const fields = parse(`\n${yaml}`, { schema: 'failsafe', logLevel: 'error' })
  const { name, description } = checkOptions('its frontmatter', frontmatter, fields)
  return { name, description: description.replace(/\s+/g, ' '), body: body.trim() }
}
