#!/usr/bin/env node
import { exitOnFailure } from './failure.js'
import { program } from './program.js'

process.on('uncaughtException', exitOnFailure)
await program.parseAsync().catch(exitOnFailure)
