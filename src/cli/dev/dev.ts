import { readFile } from 'node:fs/promises'
import type { AgentFlags } from '../flags.js'
import { harnessFromFlags } from '../harness-from-flags.js'
import { serverToken, serveUntilSignal } from '../serve.js'
import { refuseStranger, refuseWrongToken } from './gate.js'
import { htmlResponse, type Page } from './html.js'
import type { PageSettings } from './page-settings.js'

export interface DevFlags extends AgentFlags {
  port?: number
  stately?: boolean
  statelyContent?: boolean
}

const TOUR_NOTICE =
  'No model was named, so this is a scripted tour. It opens no store and touches no file. ' +
  'Add --model or --agent to see your own sessions.'

/** `turnwise dev`: the server, with the visualizer in front of it. */
export async function dev(flags: DevFlags): Promise<void> {
  const isTour = !(flags.model ?? flags.agent ?? flags.baseUrl ?? process.env.TURNWISE_MODEL)
  const page = await readPage({ isTour, startedAt: Date.now() })
  const token = serverToken()
  const inspectContent = !!flags.statelyContent
  const stately = flags.stately
    ? await (await import('./stately.js')).startStately(token, inspectContent)
    : undefined
  const inspection = { inspect: stately?.inspect, inspectContent }
  const tour = isTour ? await (await import('./tour.js')).createTour(inspection) : undefined
  const server = await serveUntilSignal({
    harness: tour?.harness ?? (await harnessFromFlags(flags, inspection)),
    token,
    port: flags.port,
    // Looking at a session must not run its tools.
    resume: false,
    wrap: (api) => (request) => {
      const refusal = refuseStranger(request.headers.get('host') ?? '', request.headers.get('origin'))
      if (refusal || new URL(request.url).pathname !== '/') return refusal ?? api(request)
      return refuseWrongToken(request.url, token) ?? open()
    },
  })

  function open(): Response {
    tour?.play()
    return htmlResponse(page)
  }

  if (isTour) console.error(TOUR_NOTICE)
  console.log(
    [`Visualizer: ${server.url}/?token=${encodeURIComponent(token)}`, ...(stately?.notices ?? [])].join('\n'),
  )
}

async function readPage(settings: PageSettings): Promise<Page> {
  const read = (name: string) =>
    readFile(new URL(name, import.meta.url), 'utf8').catch((cause) => {
      throw new Error(`This build has no ${name}. Run: npm run build`, { cause })
    })
  const [script, style] = await Promise.all([read('visualizer.js'), read('visualizer.css')])
  return { title: 'turnwise', script, style, settings, allow: "connect-src 'self'" }
}
