import { useState } from 'react'
import { Chart } from './chart/chart.js'
import { useModelContext } from './history/use-context.js'
import { useFeed } from './history/use-feed.js'
import { Composer } from './panels/composer.js'
import { ContextPanel } from './panels/context-panel.js'
import { Status } from './panels/status.js'
import { Transcript } from './panels/transcript.js'
import { client } from './server.js'
import { Slider } from './timeline/slider.js'
import { Timeline } from './timeline/timeline.js'

/** Every panel shows the same moment: the latest, or the one that the slider is on. */
export function SessionPage({ id, serverError }: { id: string; serverError?: string }) {
  const [session] = useState(() => client.session(id))
  const { history, isLoaded, draft, reasoning, state, error } = useFeed(session)
  const [cursor, setCursor] = useState<number>()
  const isLive = cursor === undefined
  const moment = history.at(cursor ?? Infinity)
  const context = useModelContext(session, moment.seq)
  const seek = (seq: number) => setCursor(seq < history.latest.seq ? Math.max(1, seq) : undefined)
  const shown = { history, moment, isLive }
  return (
    <main aria-busy={!isLoaded}>
      <Status {...shown} model={state?.model.id} error={serverError ?? error} />
      <Chart {...shown} />
      <Transcript {...shown} draft={draft} reasoning={reasoning} context={context} seek={seek}>
        <Composer {...shown} session={session} parent={state?.info.parent} goLive={() => seek(Infinity)} />
      </Transcript>
      <ContextPanel moment={moment} context={context} />
      <section className="time" aria-label="Timeline">
        <Slider {...shown} seek={seek} />
        <Timeline {...shown} seek={seek} budget={state?.budget} />
      </section>
    </main>
  )
}
