// One run of one subject, in a process of its own. A subject's module exports
// `start({ url, shape, tools, onText })`, which gives `{ turn(sessionId, text, image), close() }`.
import { readFileSync } from 'node:fs'
import { tag } from '../mock/tags.js'
import { startMeter } from '../runner/clock.js'
import { finish, job } from '../runner/job.js'
import { PEERS } from './names.js'
import { toolsFor } from './setup.js'

const { subject: name, url, shape, store, sessions, steps, warmUp, imageFile, limitMs } = job
const isPeer = PEERS.includes(name)
const { start } = await import(isPeer ? `../peers/${name}.js` : `./${name}.js`)

let characters = 0
const onText = (text) => {
  characters += text.length
}
const subject = await start({ url, shape, store, tools: toolsFor(shape), onText })
const image = imageFile && readFileSync(imageFile, 'base64')
if (warmUp) await subject.turn('warm', tag('warm', 1))

characters = 0
const used = startMeter()
if (isPeer && limitMs) setTimeout(() => finish({ ...used(), cutShort: true }), limitMs)
await Promise.all(sessions.map((id) => subject.turn(id, tag(id, steps), image)))
await subject.close()
finish({ ...used(), characters })
