import Elk, { type ElkExtendedEdge, type ElkNode, type ElkPoint } from 'elkjs'
import type { Link, RegionOutline, StateOutline } from '../../src/cli/machine/outline.js'

export interface PlacedState extends StateOutline {
  x: number
  y: number
  width: number
  height: number
}

/** One line for a link and, if `twoWay`, for the link back as well. */
export interface PlacedLink {
  from: string
  to: string
  twoWay: boolean
  points: ElkPoint[]
}

export interface PlacedRegion {
  name: string
  description: string
  width: number
  height: number
  states: PlacedState[]
  links: PlacedLink[]
}

const STATE_HEIGHT = 30
const widthOf = (name: string): number => Math.max(64, Math.round(name.length * 6.9 + 22))

/** The way of a turn that goes well, which is kept straight. */
const SPINE = ['idle', 'preparing', 'callingModel', 'dispatchingTools', 'awaitingApproval']

const OPTIONS = {
  'elk.algorithm': 'layered',
  'elk.edgeRouting': 'ORTHOGONAL',
  'elk.padding': '[top=4,left=4,bottom=4,right=4]',
  'elk.spacing.nodeNode': '18',
  'elk.spacing.edgeNode': '14',
  'elk.spacing.edgeEdge': '10',
  'elk.layered.spacing.nodeNodeBetweenLayers': '28',
  'elk.layered.spacing.edgeNodeBetweenLayers': '15',
  'elk.layered.spacing.edgeEdgeBetweenLayers': '8',
  'elk.layered.nodePlacement.strategy': 'NETWORK_SIMPLEX',
  'elk.layered.thoroughness': '100',
}

/** Places a region's states. It runs at build time, so the page carries no layout engine. */
export async function layOut(region: RegionOutline, direction: 'DOWN' | 'RIGHT'): Promise<PlacedRegion> {
  const lines = linesOf(region)
  const graph: ElkNode = await new Elk().layout({
    id: region.name,
    layoutOptions: { ...OPTIONS, 'elk.direction': direction },
    children: region.states.map(({ name }) => ({ id: name, width: widthOf(name), height: STATE_HEIGHT })),
    edges: lines.map(edgeOf),
  })
  const states = region.states.map((state, index) => {
    const { x = 0, y = 0, width = 0, height = 0 } = graph.children?.[index] ?? {}
    return { ...state, x, y, width, height }
  })
  const links = lines.map(({ from, to, twoWay, isBackward }, index) => {
    const points = pointsOf(graph.edges?.[index])
    return { from, to, twoWay, points: isBackward ? points.reverse() : points }
  })
  const { name, description } = region
  return { name, description, width: graph.width ?? 0, height: graph.height ?? 0, states, links }
}

type Line = Link & { twoWay: boolean; isBackward: boolean }

/** Links run down the page in the order of the definition, with the spine ahead of what branches off it. */
function linesOf({ states, links }: RegionOutline): Line[] {
  const names = states.map(({ name }) => name)
  const rank = (name: string) =>
    SPINE.includes(name) ? SPINE.indexOf(name) - SPINE.length : names.indexOf(name)
  return links
    .map((link) => ({
      ...link,
      twoWay: links.some(({ from, to }) => from === link.to && to === link.from),
      isBackward: rank(link.from) > rank(link.to),
    }))
    .filter(({ twoWay, isBackward }) => !(twoWay && isBackward))
}

function edgeOf({ from, to, isBackward }: Line): ElkExtendedEdge {
  const isOnSpine = SPINE.includes(from) && SPINE.indexOf(to) === SPINE.indexOf(from) + 1
  const priority = isOnSpine ? '20' : '1'
  return {
    id: `${from} ${to}`,
    sources: [isBackward ? to : from],
    targets: [isBackward ? from : to],
    layoutOptions: { 'elk.layered.priority.straightness': priority },
  }
}

const pointsOf = (edge: ElkExtendedEdge | undefined): ElkPoint[] =>
  edge?.sections?.flatMap(({ startPoint, bendPoints = [], endPoint }) => [
    startPoint,
    ...bendPoints,
    endPoint,
  ]) ?? []
