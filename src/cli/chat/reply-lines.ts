/** Code is left for the terminal to wrap, so that it can be copied. A row this many times too long is let go of. */
const MOST_ROWS = 6

/** Cuts a streaming reply into finished lines, wrapping prose between words. */
export class ReplyLines {
  growing = ''
  #isInCode = false

  constructor(private readonly width: () => number) {}

  /** Gives the lines that this text finishes. */
  add(text: string): string {
    const lines = (this.growing + text).split(/\r?\n/)
    const last = lines.pop() ?? ''
    const finished = lines.flatMap((line) => {
      if (/^\s*```/.test(line)) this.#isInCode = !this.#isInCode
      return this.#wrap(line)
    })
    const rows = this.#wrap(last)
    this.growing = rows.pop() ?? ''
    return [...finished, ...rows].map((row) => `${row}\n`).join('')
  }

  end(): string {
    const rest = this.growing && `${this.growing}\n`
    this.growing = ''
    this.#isInCode = false
    return rest
  }

  #wrap(line: string): string[] {
    const width = this.width() * (this.#isInCode ? MOST_ROWS : 1)
    const longest = this.width() * MOST_ROWS
    const rows: string[] = []
    let rest = line
    while (rest.length > width) {
      const space = rest.lastIndexOf(' ', width)
      if (space <= 0 && rest.length <= longest) break
      const cut = space > 0 ? space : longest - Number(!rest.slice(0, longest).isWellFormed())
      rows.push(rest.slice(0, cut))
      rest = rest.slice(space > 0 ? cut + 1 : cut)
    }
    return [...rows, rest]
  }
}
