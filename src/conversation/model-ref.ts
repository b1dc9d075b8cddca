/** What the log says about a model. It never holds a key. */
export interface ModelRef {
  /** As the user wrote it: `'provider/id'`, or the server's own id beside a `baseURL`. */
  id: string
  api: 'chat' | 'responses' | 'anthropic' | 'ai-sdk'
  contextWindow: number
  /** A server that the user named, without credentials or query. */
  baseURL?: string
}

/** Equal for two references to the same model on the same server. */
export const modelKey = ({ id, baseURL }: ModelRef): string => (baseURL ? `${id} at ${baseURL}` : id)
