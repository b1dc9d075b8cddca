import { turnMachine } from '../../machines/turn.js'
import { FORMATS } from './formats.js'

/** `turnwise machine` */
export function printMachine({ format }: { format: keyof typeof FORMATS }): void {
  console.log(FORMATS[format](turnMachine))
}
