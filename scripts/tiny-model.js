// Writes a language model of a few hundred KB with random weights, in llama.cpp's GGUF format. It talks nonsense,
// but a real llama-server streams it, counts its tokens and enforces its window. Usage: tiny-model.js <file>
import { writeFileSync } from 'node:fs'

const WIDTH = 64
const FEED_FORWARD = 128
const ALIGNMENT = 32
const TYPE = { uint32: 4, int32: 5, float32: 6, string: 8, array: 9 }
const TOKEN = { normal: 1, unknown: 2, control: 3, byte: 6 }

const bytesOf = (Kind, values) => Buffer.from(Kind.from(values).buffer)
const uint32 = (value) => bytesOf(Uint32Array, [value])
const uint64 = (value) => bytesOf(BigUint64Array, [BigInt(value)])
const string = (text) => Buffer.concat([uint64(Buffer.byteLength(text)), Buffer.from(text)])
const ENCODE = { uint32, int32: uint32, float32: (value) => bytesOf(Float32Array, [value]), string }

const one = (type, value) => [uint32(TYPE[type]), ENCODE[type](value)]
const many = (type, values) => [
  uint32(TYPE.array),
  uint32(TYPE[type]),
  uint64(values.length),
  ...values.map(ENCODE[type]),
]

const hex = (byte) => byte.toString(16).toUpperCase().padStart(2, '0')
const vocabulary = [
  ['<unk>', TOKEN.unknown],
  ['<s>', TOKEN.control],
  ['</s>', TOKEN.control],
  ...Array.from({ length: 256 }, (_, byte) => [`<0x${hex(byte)}>`, TOKEN.byte]),
  ...[...'▁abcdefghijklmnopqrstuvwxyz'].map((piece) => [piece, TOKEN.normal]),
]

const metadata = {
  'general.architecture': one('string', 'llama'),
  'llama.context_length': one('uint32', 32_768),
  'llama.embedding_length': one('uint32', WIDTH),
  'llama.feed_forward_length': one('uint32', FEED_FORWARD),
  'llama.block_count': one('uint32', 1),
  'llama.attention.head_count': one('uint32', 1),
  'llama.attention.layer_norm_rms_epsilon': one('float32', 1e-5),
  'tokenizer.ggml.model': one('string', 'llama'),
  'tokenizer.ggml.tokens': many(
    'string',
    vocabulary.map(([piece]) => piece),
  ),
  'tokenizer.ggml.token_type': many(
    'int32',
    vocabulary.map(([, type]) => type),
  ),
  'tokenizer.ggml.scores': many(
    'float32',
    vocabulary.map(() => 0),
  ),
  'tokenizer.chat_template': one(
    'string',
    '{% for message in messages %}{{ message.role }}: {{ message.content }}\n{% endfor %}{% if add_generation_prompt %}assistant: {% endif %}',
  ),
}

const shapes = {
  token_embd: [WIDTH, vocabulary.length],
  output_norm: [WIDTH],
  output: [WIDTH, vocabulary.length],
  'blk.0.attn_norm': [WIDTH],
  'blk.0.attn_q': [WIDTH, WIDTH],
  'blk.0.attn_k': [WIDTH, WIDTH],
  'blk.0.attn_v': [WIDTH, WIDTH],
  'blk.0.attn_output': [WIDTH, WIDTH],
  'blk.0.ffn_norm': [WIDTH],
  'blk.0.ffn_gate': [WIDTH, FEED_FORWARD],
  'blk.0.ffn_up': [WIDTH, FEED_FORWARD],
  'blk.0.ffn_down': [FEED_FORWARD, WIDTH],
}

let seed = 1
function randomWeight() {
  seed = (seed * 48_271) % 2_147_483_647
  return (seed / 2_147_483_647 - 0.5) / 10
}

// Each tensor is of 32-bit floats (type 0), and its size is a multiple of the alignment.
const tensors = []
let offset = 0
const tensorTable = Object.entries(shapes).flatMap(([name, shape]) => {
  const length = shape.reduce((product, size) => product * size)
  tensors.push(bytesOf(Float32Array, Array.from({ length }, name.endsWith('norm') ? () => 1 : randomWeight)))
  const entry = [
    string(`${name}.weight`),
    uint32(shape.length),
    ...shape.map(uint64),
    uint32(0),
    uint64(offset),
  ]
  offset += length * 4
  return entry
})

const header = Buffer.concat([
  Buffer.from('GGUF'),
  uint32(3),
  uint64(tensors.length),
  uint64(Object.keys(metadata).length),
  ...Object.entries(metadata).flatMap(([key, value]) => [string(key), ...value]),
  ...tensorTable,
])
const padding = Buffer.alloc((ALIGNMENT - (header.length % ALIGNMENT)) % ALIGNMENT)
writeFileSync(process.argv[2], Buffer.concat([header, padding, ...tensors]))
