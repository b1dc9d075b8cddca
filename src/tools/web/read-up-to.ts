/** Reads a body, and stops once it passes `maxBytes`. */
export async function readUpTo(
  body: AsyncIterable<Uint8Array>,
  maxBytes: number,
): Promise<{ bytes: Buffer; isCut: boolean }> {
  // One buffer, as a body that comes a byte at a time would otherwise cost an object a byte.
  const bytes = Buffer.allocUnsafe(maxBytes)
  let size = 0
  for await (const chunk of body) {
    bytes.set(chunk.subarray(0, maxBytes - size), size)
    size += chunk.length
    if (size > maxBytes) return { bytes, isCut: true }
  }
  return { bytes: Buffer.from(bytes.subarray(0, size)), isCut: false }
}
