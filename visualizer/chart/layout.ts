import Elk, { type ElkExtendedEdge, type ElkNode, type ElkPoint } from 'elkjs'
import {
  type Link,
  type RegionOutline,
  type StateOutline,
  topToBottom,
} from '../../src/cli/machine/outline.js'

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

type Direction = 'DOWN' | 'RIGHT'

const STATE_HEIGHT = 32
const widthOf = (name: string): number => Math.max(64, Math.round(name.length * 6.9 + 14))

/** The way of a turn that goes well, which leads down the page. */
const SPINE = ['idle', 'preparing', 'callingModel', 'dispatchingTools']

const OPTIONS = {
  'elk.algorithm': 'layered',
  'elk.edgeRouting': 'ORTHOGONAL',
  'elk.padding': '[top=4,left=4,bottom=4,right=4]',
  'elk.spacing.nodeNode': '10',
  'elk.spacing.edgeNode': '11',
  'elk.spacing.edgeEdge': '12',
  'elk.spacing.portsSurrounding': '[top=11,left=12,bottom=11,right=12]',
  'elk.layered.spacing.nodeNodeBetweenLayers': '34',
  'elk.layered.spacing.edgeNodeBetweenLayers': '17',
  'elk.layered.thoroughness': '30',
  'elk.layered.nodePlacement.strategy': 'NETWORK_SIMPLEX',
  // A state grows as wide as its links need in order to run straight.
  'elk.layered.nodePlacement.networkSimplex.nodeFlexibility.default': 'NODE_SIZE',
}

const SEEDS = Array.from({ length: 12 }, (_, index) => index + 1)
const PIXELS_WORTH_A_BEND = 30

/** Places a region's states: the narrowest and straightest of several tries. It runs at build time. */
export async function layOut(region: RegionOutline, direction: Direction): Promise<PlacedRegion> {
  const tries = await Promise.all(SEEDS.map((seed) => tryLayout(region, direction, seed)))
  return tries.reduce((best, other) => (clutterOf(other) < clutterOf(best) ? other : best))
}

const clutterOf = ({ width, links }: PlacedRegion): number =>
  links.reduce((sum, { points }) => sum + (points.length - 2) * PIXELS_WORTH_A_BEND, width)

const elk = new Elk()

async function tryLayout(region: RegionOutline, direction: Direction, seed: number): Promise<PlacedRegion> {
  const lines = linesOf(region)
  const graph: ElkNode = await elk.layout({
    id: region.name,
    layoutOptions: { ...OPTIONS, 'elk.direction': direction, 'elk.randomSeed': `${seed}` },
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

function linesOf(region: RegionOutline): Line[] {
  const { links } = region
  const compare = topToBottom(SPINE, region)
  return links
    .map((link) => ({
      ...link,
      twoWay: links.some(({ from, to }) => from === link.to && to === link.from),
      isBackward: compare(link.from, link.to) > 0,
    }))
    .filter(({ twoWay, isBackward }) => !(twoWay && isBackward))
}

const edgeOf = ({ from, to, isBackward }: Line): ElkExtendedEdge => ({
  id: `${from} ${to}`,
  sources: [isBackward ? to : from],
  targets: [isBackward ? from : to],
})

const pointsOf = (edge: ElkExtendedEdge | undefined): ElkPoint[] =>
  edge?.sections?.flatMap(({ startPoint, bendPoints = [], endPoint }) => [
    startPoint,
    ...bendPoints,
    endPoint,
  ]) ?? []
