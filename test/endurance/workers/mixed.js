import { openApp } from './app.js'

const job = JSON.parse(process.argv[2])
console.log('"loaded"')
const app = await openApp(job)
await app.converse(job.rounds ?? Number.POSITIVE_INFINITY)
await app.close()
