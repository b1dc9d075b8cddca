// The benchmark's agent, for `turnwise --agent`.
import { benchAgent } from './agent.js'

export default benchAgent(JSON.parse(process.env.BENCH_MODEL))
