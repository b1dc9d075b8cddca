import { numberIn } from './report.js'

const OVERFLOW = new RegExp(
  [
    'context_length_exceeded|exceed_context_size|context_window_exceeded',
    'maximum (context|prompt) length|maximum model length',
    'exceeds? (the )?(model.s )?(available |maximum )?context (window|size|limit|length)',
    'context (window|size|length) (has been |was |is )?exceeded',
    '(prompt|input) (is )?too long',
    'input tokens exceed the configured limit',
    'exceeds the maximum number of tokens allowed',
    'reduce the length of the messages',
    'current length is \\d+ while limit is',
    '(greater|longer) than the (model.s )?context length|trying to keep the first \\d+ tokens',
  ].join('|'),
  'i',
)

export const saysOverflow = (text: string): boolean => OVERFLOW.test(text)

/** The model's window, where an overflow error states it. */
export const statedWindow = (text: string): number | undefined =>
  numberIn(
    text,
    /"n_ctx": ?(\d+)/,
    /(?:context|prompt|model) (?:length|size) (?:is|of) (?:only )?(\d[\d,]*)/i,
    /(?:context (?:length|size) \(|tokens allowed \(?)(\d+)/i,
    /(?:configured limit of|while limit is) (\d[\d,]*)/i,
    /\d (?:tokens )?> (\d+)/,
    /(\d+) maximum context length/i,
  ) || undefined

/** The true size of the request's input, where an overflow error states it. */
export const statedInput = (text: string): number | undefined =>
  numberIn(
    text,
    /"n_prompt_tokens": ?(\d+)/,
    /(?:resulted in|contains|request has|current length is|token count \() ?(\d[\d,]*)(?![\d,]| char)/i,
    /(\d+) (?:tokens > \d|in the messages|\+ \d+ > \d)/,
  ) || undefined

/** The output cap that an overflow error says was asked for. */
export const statedOutput = (text: string): number | undefined =>
  numberIn(
    text,
    /(\d+) (?:in|for) the (?:completion|output)/i,
    /requested (\d+) output tokens/i,
    /\d \+ (\d+) > \d/,
    /is too large: (\d+)/i,
  )

const CAP_NAME = /max_?(completion_|output_?|new_)?tokens/i
const CAP_COMPLAINT =
  /too large|valid range|less than or equal|at most|maximum allowed|must be (<=|between)|supported range/i

export const saysCapTooHigh = (text: string): boolean => CAP_NAME.test(text) && CAP_COMPLAINT.test(text)

/** The highest output cap, where an error states it. */
export const statedCap = (text: string): number | undefined =>
  numberIn(text, /(?:at most|less than or equal to|<=) `?(\d+)/i, /\[\d+, ?(\d+)\]/, /\d > (\d+)/)
