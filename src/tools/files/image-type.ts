const SIGNATURES = {
  'image/png': /^\x89PNG\r\n/,
  'image/jpeg': /^\xff\xd8\xff/,
  'image/gif': /^GIF8[79]a/,
  'image/webp': /^RIFF.{4}WEBP/s,
}

/** The media type of an image that models take, going by its first bytes. */
export function imageType(bytes: Buffer): string | undefined {
  const start = bytes.toString('latin1', 0, 12)
  return Object.entries(SIGNATURES).find(([, signature]) => signature.test(start))?.[0]
}

/** In base64 this is the 5 MB that providers take. */
export const MAX_IMAGE_BYTES = 3_750_000
