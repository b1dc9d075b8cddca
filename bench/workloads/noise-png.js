import { randomBytes } from 'node:crypto'
import * as zlib from 'node:zlib'

const SIGNATURE = Buffer.from('89504e470d0a1a0a', 'hex')
const word = (number) => Buffer.from(number.toString(16).padStart(8, '0'), 'hex')

function chunk(type, data) {
  const body = Buffer.concat([Buffer.from(type), data])
  return [word(data.length), body, word(zlib.crc32(body))]
}

/** A valid square PNG that does not compress: three bytes a pixel. */
export function noisePng(side) {
  const header = Buffer.concat([word(side), word(side), Buffer.from([8, 2, 0, 0, 0])])
  const rows = Array.from({ length: side }, () => [Buffer.alloc(1), randomBytes(3 * side)])
  const pixels = zlib.deflateSync(Buffer.concat(rows.flat()))
  return Buffer.concat([
    SIGNATURE,
    ...chunk('IHDR', header),
    ...chunk('IDAT', pixels),
    ...chunk('IEND', Buffer.alloc(0)),
  ])
}
