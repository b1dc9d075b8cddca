// Each function gives the server-sent events of one reply: { id, word, deltas, calls, usage }.
const data = (event) => `data: ${JSON.stringify(event)}\n\n`
const named = (event) => `event: ${event.type}\n${data(event)}`

function chat({ id, word, deltas, calls, usage }) {
  const chunk = (fields) =>
    data({ id, object: 'chat.completion.chunk', created: 1, model: 'mock', ...fields })
  const choice = (delta, finish_reason = null) => chunk({ choices: [{ index: 0, delta, finish_reason }] })
  return [
    choice({ role: 'assistant', content: '' }),
    ...Array(deltas).fill(choice({ content: word })),
    ...calls.flatMap(({ id, name, input }, index) => [
      choice({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] }),
      choice({ tool_calls: [{ index, function: { arguments: input } }] }),
    ]),
    choice({}, calls.length > 0 ? 'tool_calls' : 'stop'),
    chunk({
      choices: [],
      usage: {
        prompt_tokens: usage.input_tokens,
        completion_tokens: usage.output_tokens,
        total_tokens: usage.input_tokens + usage.output_tokens,
      },
    }),
    'data: [DONE]\n\n',
  ]
}

function responses({ id, word, deltas, calls, usage }) {
  const event = (type, fields) => named({ type: `response.${type}`, ...fields })
  const part = { type: 'output_text', text: word.repeat(deltas), annotations: [] }
  const message = {
    type: 'message',
    id: `msg_${id}`,
    role: 'assistant',
    status: 'completed',
    content: [part],
  }
  const inMessage = { item_id: message.id, output_index: 0, content_index: 0 }
  const items = calls.map(({ id, name, input }) => ({
    type: 'function_call',
    id: `fc_${id}`,
    call_id: id,
    name,
    arguments: input,
    status: 'completed',
  }))
  return [
    event('created', { response: { id, status: 'in_progress', output: [] } }),
    event('output_item.added', { output_index: 0, item: { ...message, content: [] } }),
    event('content_part.added', { ...inMessage, part: { ...part, text: '' } }),
    ...Array(deltas).fill(event('output_text.delta', { ...inMessage, delta: word })),
    event('output_item.done', { output_index: 0, item: message }),
    ...items.flatMap((item, index) => [
      event('output_item.added', { output_index: index + 1, item: { ...item, arguments: '' } }),
      event('function_call_arguments.delta', {
        output_index: index + 1,
        item_id: item.id,
        delta: item.arguments,
      }),
      event('output_item.done', { output_index: index + 1, item }),
    ]),
    event('completed', { response: { id, status: 'completed', output: [message, ...items], usage } }),
  ]
}

function anthropic({ id, word, deltas, calls, usage }) {
  const block = (index, content_block, delta, times) => [
    named({ type: 'content_block_start', index, content_block }),
    ...Array(times).fill(named({ type: 'content_block_delta', index, delta })),
    named({ type: 'content_block_stop', index }),
  ]
  const message = { id, type: 'message', role: 'assistant', model: 'mock', content: [], usage }
  return [
    named({ type: 'message_start', message }),
    ...block(0, { type: 'text', text: '' }, { type: 'text_delta', text: word }, deltas),
    ...calls.flatMap(({ id, name, input: partial_json }, index) =>
      block(
        index + 1,
        { type: 'tool_use', id, name, input: {} },
        { type: 'input_json_delta', partial_json },
        1,
      ),
    ),
    named({
      type: 'message_delta',
      delta: { stop_reason: calls.length > 0 ? 'tool_use' : 'end_turn' },
      usage,
    }),
    named({ type: 'message_stop' }),
  ]
}

export const protocols = { chat, responses, anthropic }
