import { type Context, context, type Span, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api'
import { messageOf } from '../../conversation/errors.js'
import { type Model, ModelError } from '../../models/model.js'
import { runGuarded } from '../guarded.js'
import { finishReason, modelAttributes, replyContent, requestContent, usageAttributes } from './attributes.js'

export const tracer = () => trace.getTracer('turnwise')

export function markFailed(span: Span, type: string, message: string | undefined): void {
  span.setAttribute('error.type', type).setStatus({ code: SpanStatusCode.ERROR, message })
}

/** The same model, with a span for each attempt. */
export function tracedModel(model: Model, parent: Context, sessionId: string, withContent: boolean): Model {
  const ofModel = modelAttributes(model)
  const call: Model['call'] = async (request, options) => {
    const attributes = {
      'gen_ai.operation.name': 'chat',
      'gen_ai.conversation.id': sessionId,
      'gen_ai.request.max_tokens': request.maxOutputTokens,
      'gen_ai.request.stream': true,
      'gen_ai.output.type': request.outputSchema && 'json',
      ...ofModel,
    }
    const span = tracer().startSpan(
      `chat ${ofModel['gen_ai.request.model']}`,
      { kind: SpanKind.CLIENT, attributes },
      parent,
    )
    const showsContent = withContent && span.isRecording()
    if (showsContent) span.setAttributes(requestContent(request))
    try {
      const reply = await context.with(trace.setSpan(parent, span), () => model.call(request, options))
      span.setAttributes({
        'gen_ai.response.finish_reasons': [finishReason(reply)],
        ...usageAttributes(reply.usage),
      })
      if (showsContent) span.setAttributes(replyContent(reply))
      return reply
    } catch (error) {
      const type = error instanceof ModelError ? error.failure.code : '_OTHER'
      // An error's message may quote the request.
      if (!options.signal.aborted) markFailed(span, type, withContent ? messageOf(error) : undefined)
      else span.setAttribute('turnwise.status', 'cancelled')
      throw error
    } finally {
      runGuarded(() => span.end())
    }
  }
  return { ...model, call }
}
