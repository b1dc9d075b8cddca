import { fromSession } from 'turnwise'
import { assign, setup } from 'xstate'

/** A support ticket: the agent drafts a reply, and a person sends it or asks for a change. */
export const ticketWorkflow = (harness) =>
  setup({ actors: { agent: fromSession(harness) } }).createMachine({
    id: 'ticket',
    context: ({ input }) => ({
      ticket: input.ticket,
      request: `Draft a reply to: ${input.question}`,
      draft: '',
    }),
    initial: 'drafting',
    states: {
      drafting: {
        invoke: {
          src: 'agent',
          input: ({ context }) => ({ session: context.ticket, message: context.request }),
          onDone: [
            {
              guard: ({ event }) => event.output.status === 'completed',
              target: 'reviewing',
              actions: assign({ draft: ({ event }) => event.output.text }),
            },
            { target: 'escalated' },
          ],
          onError: 'escalated',
        },
        // Leaving the state cancels the agent's turn.
        on: { escalate: 'escalated' },
      },
      reviewing: {
        on: {
          send: 'sent',
          change: { target: 'drafting', actions: assign({ request: ({ event }) => event.request }) },
        },
      },
      sent: { type: 'final' },
      escalated: { type: 'final' },
    },
  })
