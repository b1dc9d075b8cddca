import type { SessionInfo } from '../../src/client/index.js'
import { settings } from '../server.js'
import { clock } from '../wording.js'
import { ThemeSwitch } from './theme-switch.js'
import type { SessionList } from './use-session-list.js'

export const sessionLink = (session: string): string => `#${new URLSearchParams({ session })}`

interface Props {
  list: SessionList
  current: string | null
  onNew(): void
}

export function Sidebar({ list: { sessions = [], showMore }, current, onNew }: Props) {
  const ids = new Set(sessions.map(({ id }) => id))
  const byParent = Map.groupBy(sessions, ({ parent }) =>
    parent !== undefined && ids.has(parent) ? parent : undefined,
  )

  const branch = (group: SessionInfo[] | undefined) =>
    group && (
      <ul>
        {group.map(({ id, agent, parent, status, updatedAt }) => (
          <li key={id}>
            <a href={sessionLink(id)} aria-current={id === current} title={id}>
              <i className={`dot ${status}`} />
              <b>{parent === undefined ? id : agent}</b>
              <small>
                {status} · {clock(updatedAt)}
              </small>
            </a>
            {branch(byParent.get(id))}
          </li>
        ))}
      </ul>
    )

  return (
    <aside>
      <h1>turnwise</h1>
      <button type="button" onClick={onNew}>
        New session
      </button>
      <nav aria-label="Sessions">
        {branch(byParent.get(undefined))}
        {showMore && (
          <button type="button" className="quiet" onClick={showMore}>
            Show older
          </button>
        )}
      </nav>
      {settings.isTour && (
        <p className="tour">
          <b>Scripted tour</b> The model and its tools are made up. The machine, the log and the compaction
          are real.
        </p>
      )}
      <ThemeSwitch />
    </aside>
  )
}
