import { describe, expect, test } from 'vitest'
import { classify } from '../../src/models/failures/classify.js'
import { readReport, retryAfterMs } from '../../src/models/failures/report.js'
import { ServerError } from '../../src/models/protocol.js'

const verdict = (status, body, cap) => classify(readReport(new ServerError(status, body)), cap, '')
const error = (message, fields = {}) => ({ error: { message, ...fields } })
const INVALID = { type: 'invalid_request_error' }

describe('an overflow is recognised, with the window where it is stated', () => {
  test.for([
    [
      'OpenAI',
      400,
      error(
        "This model's maximum context length is 128000 tokens. However, your messages resulted in 130512 tokens.",
        { code: 'context_length_exceeded' },
      ),
      128_000,
    ],
    ['OpenAI, by its code alone', 400, error('No.', { code: 'context_length_exceeded' })],
    [
      'OpenAI, newer',
      400,
      error(
        'Input tokens exceed the configured limit of 272,000 tokens. Your messages resulted in 300,100 tokens.',
      ),
      272_000,
    ],
    ['Responses', 400, error('Your input exceeds the context window of this model.', INVALID)],
    [
      'Responses, in the stream',
      undefined,
      { type: 'error', code: 'context_length_exceeded', message: 'Too much.' },
    ],
    [
      'Anthropic',
      400,
      { type: 'error', ...error('prompt is too long: 215120 tokens > 200000 maximum', INVALID) },
      200_000,
    ],
    [
      'Anthropic, with the output',
      400,
      error(
        'input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000, decrease input length or `max_tokens` and try again',
      ),
      200_000,
    ],
    ['Bedrock', 400, { __type: 'ValidationException', message: 'Input is too long for requested model.' }],
    ['Bedrock, behind a proxy', 500, error('ValidationException: Input is too long for requested model.')],
    [
      'Gemini',
      400,
      [
        error('The input token count (1200293) exceeds the maximum number of tokens allowed (1048576).', {
          code: 400,
          status: 'INVALID_ARGUMENT',
        }),
      ],
      1_048_576,
    ],
    [
      'Gemini, with no brackets',
      400,
      error('The input token count exceeds the maximum number of tokens allowed 1048576.'),
      1_048_576,
    ],
    [
      'OpenRouter',
      400,
      error(
        "This endpoint's maximum context length is 163840 tokens. However, you requested about 170000 tokens (166000 of text input, 4000 in the output).",
        { code: 400 },
      ),
      163_840,
    ],
    [
      'OpenRouter, passing on the cause',
      400,
      error('Provider returned error', {
        metadata: { raw: JSON.stringify(error('prompt is too long: 201000 tokens > 200000 maximum')) },
      }),
      200_000,
    ],
    ['Groq', 400, error('Please reduce the length of the messages or completion.', INVALID)],
    [
      'Cerebras',
      400,
      { message: 'Current length is 9000 while limit is 8192', ...INVALID, code: 'context_length_exceeded' },
      8192,
    ],
    [
      'Mistral',
      400,
      {
        object: 'error',
        message:
          'Prompt contains 40000 tokens and 0 draft tokens, too large for model with 32768 maximum context length',
        code: '3051',
      },
      32_768,
    ],
    [
      'xAI',
      400,
      {
        code: 'Client specified an invalid argument',
        error: "This model's maximum prompt length is 131072 but the request contains 140000 tokens.",
      },
      131_072,
    ],
    [
      'DeepSeek',
      400,
      error(
        "This model's maximum context length is 65536 tokens. However, you requested 70000 tokens (62000 in the messages, 8000 in the completion).",
        { code: 'invalid_request_error' },
      ),
      65_536,
    ],
    [
      'vLLM',
      400,
      error(
        "This model's maximum context length is 8192 tokens. However, you requested 100 output tokens and your prompt contains at least 8093 input tokens.",
        { type: 'BadRequestError' },
      ),
      8192,
    ],
    [
      'vLLM, blaming the cap',
      400,
      error(
        "'max_tokens' or 'max_completion_tokens' is too large: 1000. This model's maximum context length is 8192 tokens and your request has 8000 input tokens (1000 > 8192 - 8000).",
      ),
      8192,
    ],
    [
      'llama.cpp',
      400,
      error('the request exceeds the available context size, try increasing it', {
        type: 'exceed_context_size_error',
        n_prompt_tokens: 5000,
        n_ctx: 4096,
      }),
      4096,
    ],
    [
      'LM Studio',
      400,
      { error: 'The number of tokens to keep from the initial prompt is greater than the context length.' },
    ],
    [
      'LM Studio, in the stream',
      undefined,
      {
        error:
          'Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with context length of only 4096 tokens',
      },
      4096,
    ],
    ['Ollama', 400, { error: 'prompt too long; exceeded max context length by 812 tokens' }],
    ['plain text', 413, 'Prompt is too long'],
  ])('%s', ([, status, body, window]) => {
    const failure = verdict(status, body)
    expect(failure).toMatchObject({ kind: 'overflow', code: 'context_overflow' })
    expect(failure.window).toBe(window)
  })
})

test.for([
  [{ message: 'exceeds the available context size', n_prompt_tokens: 5000 }, 5000],
  [{ message: 'prompt is too long: 215120 tokens > 200000 maximum' }, 215_120],
  [
    { message: 'maximum context length is 65536 tokens. However, your messages resulted in 130,512 tokens.' },
    130_512,
  ],
  [
    { message: 'maximum context length is 65536 tokens (62000 in the messages, 8000 in the completion)' },
    62_000,
  ],
  [{ message: 'maximum context length is 8192 tokens, and your prompt contains at least 8093 input tokens' }],
])("a request's true size is read from %j", ([fields, tokens]) => {
  const failure = verdict(400, { error: fields })
  expect([failure.kind, failure.tokens]).toEqual(['overflow', tokens])
})

describe('a look-alike is no overflow', () => {
  const wait = { kind: 'transient', code: 'rate_limit' }
  const tooLarge = { kind: 'too_large', code: 'rate_limit' }
  const cap = (maxOutputTokens) => ({ kind: 'output_cap', maxOutputTokens })
  const RATE = { code: 'rate_limit_exceeded' }

  test.for([
    [
      'tokens a minute',
      429,
      error(
        'Rate limit reached for gpt-4o on tokens per min (TPM): Limit 30000, Used 29000, Requested 2000. Please try again in 1.5s. Add a payment method at https://platform.openai.com/account/billing.',
        RATE,
      ),
      { ...wait, retryAfterMs: 1500 },
    ],
    ['a 429 with no body', 429, '', wait],
    [
      'throttling on Bedrock',
      400,
      { __type: 'ThrottlingException', message: 'Too many tokens, please wait before trying again.' },
      wait,
    ],
    [
      'one request above the rate limit',
      429,
      error('Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 45000.', RATE),
      tooLarge,
    ],
    [
      'the same on Groq',
      413,
      error(
        'Request too large on tokens per minute (TPM): Limit 6000, Requested 9000, please reduce your message size',
        RATE,
      ),
      tooLarge,
    ],
    [
      'a cap above the most',
      400,
      error(
        'max_tokens is too large: 32000. This model supports at most 16384 completion tokens, whereas you provided 32000.',
      ),
      cap(16_384),
    ],
    [
      'a cap out of range',
      400,
      error('Invalid max_tokens value, the valid range of max_tokens is [1, 8192]'),
      cap(8192),
    ],
    [
      'a cap, with a word on the window',
      400,
      error(
        '`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less than the `context_window` for this model',
      ),
      cap(8192),
    ],
    [
      'a cap on Anthropic',
      400,
      error(
        'max_tokens: 32000 > 4096, which is the maximum allowed number of output tokens for claude-3-haiku',
      ),
      cap(4096),
    ],
    ['a cap with no figure', 400, error('max_tokens is too large'), cap(16_000)],
    [
      'a cap that fills the window alone',
      400,
      error(
        "This model's maximum context length is 8192 tokens. However, you requested 32010 tokens (10 in the messages, 32000 in the completion).",
      ),
      cap(2048),
    ],
    [
      'too few credits',
      402,
      error('This request requires more credits, or fewer max_tokens.'),
      { kind: 'fatal', code: 'quota' },
    ],
    [
      'too many bytes',
      413,
      error('Request exceeds the maximum size', { type: 'request_too_large' }),
      { kind: 'too_large' },
    ],
    ['too many bytes for a proxy', 413, '<h1>Payload Too Large</h1>', { kind: 'too_large' }],
    ['bad history', 500, error('Failed to parse tool call arguments as JSON'), { kind: 'fatal' }],
    [
      "the model's own words in an error",
      400,
      error('Failed to call a function.', {
        code: 'tool_use_failed',
        failed_generation: 'The prompt is too long',
      }),
      { kind: 'transient' },
    ],
  ])('%s', ([, status, body, expected]) => {
    expect(verdict(status, body, 32_000)).toMatchObject(expected)
  })
})

test.for([
  [
    'spent quota',
    429,
    error('You exceeded your current quota.', { code: 'insufficient_quota' }),
    'fatal',
    'quota',
  ],
  [
    'a passing limit that says quota',
    429,
    [
      error('You exceeded your current quota, please check your plan and billing details.', {
        status: 'RESOURCE_EXHAUSTED',
      }),
    ],
    'transient',
    'rate_limit',
  ],
  [
    'no credit at Anthropic',
    400,
    error('Your credit balance is too low to access the Anthropic API.', INVALID),
    'fatal',
    'quota',
  ],
  [
    'no credit at xAI',
    403,
    { error: "Your newly created team doesn't have any credits yet." },
    'fatal',
    'quota',
  ],
  ['a wrong key', 401, '', 'fatal', 'auth'],
  ['a wrong key at Google', 400, [error('API key not valid. Please pass a valid API key.')], 'fatal', 'auth'],
  ['a wrong key at xAI', 400, { error: 'Incorrect API key provided: ab***yz.' }, 'fatal', 'auth'],
  ['a bad request', 400, error('Unknown parameter.'), 'fatal', 'model_error'],
  ['a bad request in the stream', undefined, error('Unknown parameter.', INVALID), 'fatal', 'model_error'],
  ['a status in the stream', undefined, error('Slow down.', { code: 429 }), 'transient', 'rate_limit'],
  [
    'an overloaded server',
    529,
    error('Overloaded', { type: 'overloaded_error' }),
    'transient',
    'model_error',
  ],
  ['a gateway error', 502, '<html>Bad Gateway</html>', 'transient', 'model_error'],
  ['a body of null', 500, null, 'transient', 'model_error'],
])('%s is classified by what could help', ([, status, body, kind, code]) => {
  expect(verdict(status, body)).toMatchObject({ kind, code })
})

test.for([
  [{ 'retry-after': '2' }, '', 2000],
  [{ 'retry-after': '10800' }, '', 10_800_000],
  [{ 'retry-after': 'Thu, 01 Jan 1970 00:00:30 GMT' }, '', 20_000],
  [{ 'retry-after': 'Thu, 01 Jan 1970 00:00:01 GMT' }, '', 0],
  [{ 'retry-after': '1', 'retry-after-ms': '250' }, '', 250],
  [{ 'retry-after': 'soon' }, '', undefined],
  [{}, 'Please try again in 2m3.5s.', 123_500],
  [{}, 'Please try again in 1h2m3s.', 3_723_000],
  [{}, 'Please try again in 120ms.', 120],
  [{}, { details: [{ retryDelay: '34s' }] }, 34_000],
])('the wait is read from %j %j', ([headers, body, expected]) => {
  expect(retryAfterMs(readReport(new ServerError(429, body, headers)), 10_000)).toBe(expected)
})
