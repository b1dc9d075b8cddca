import { checkOptions } from '../agent/check-options.js'
import { type Agent, checkPrice } from '../agent/define-agent.js'
import { type ModelRef, modelKey } from '../conversation/model-ref.js'
import { type Model, ModelError } from '../models/model.js'
import { modelFromRef, resolveModel } from '../models/resolve.js'
import { type ModelSpec, modelSpec } from '../models/spec.js'

/** The model that the log names, from the agent's own or by its provider's variable. */
export const modelAfterRestart = ({ model, models }: Agent, ref: ModelRef): Model | undefined =>
  [model, ...models].find((listed) => modelKey(listed.ref) === modelKey(ref)) ?? modelFromRef(ref)

/** The models that one session has changed to. The log names a model, and only this knows its key. */
export class ModelChoice {
  readonly #chosen = new Map<string, Model>()
  /** Two choices may differ only in a key or `params`, and a running turn keeps its own. */
  readonly #byRef = new WeakMap<ModelRef, Model>()

  constructor(private readonly agent: Agent) {}

  choose(spec: ModelSpec): ModelRef {
    const listed = [this.agent.model, ...this.agent.models].find(({ ref }) => ref.id === spec)
    const model = listed ?? resolveModel(checkOptions('setModel', modelSpec, spec))
    checkPrice(this.agent.settings, model)
    this.#chosen.set(modelKey(model.ref), model)
    this.#byRef.set(model.ref, model)
    return model.ref
  }

  /** The model that the log names, or the agent's own. No other model or key stands in for it. */
  find(ref: ModelRef | undefined): Model {
    if (!ref) return this.agent.model
    const known = this.#byRef.get(ref)
    if (known) return known
    const key = modelKey(ref)
    const model = this.#chosen.get(key) ?? modelAfterRestart(this.agent, ref)
    if (!model) {
      const message = `This session was changed to ${key}, which this agent does not have. Add it to the agent's models, set its provider's key, or call setModel.`
      throw new ModelError({ kind: 'fatal', code: 'model_unavailable', message })
    }
    const { contextWindow } = ref
    const sized =
      model.ref.contextWindow === contextWindow ? model : { ...model, ref: { ...model.ref, contextWindow } }
    this.#chosen.set(key, sized)
    this.#byRef.set(ref, sized)
    return sized
  }
}
