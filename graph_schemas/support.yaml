# A help desk's triage: read the ticket, then hand it to a team. Large amounts go to finance.
process: support
context:
  type: object
  required: [tier, amount, category]
  properties:
    tier: {enum: [basic, VIP]}
    amount: {type: number, minimum: 0}
    category: {enum: [billing, delivery, account]}
tools:
  get_ticket:
    description: Read a ticket.
    read_only: true
    args: {type: object, required: [ticket], properties: {ticket: {type: string}}}
    result: {type: object, properties: {subject: {type: string}, status: {enum: [open, closed]}}}
  request_review:
    description: Have a team lead look at a ticket.
    args: {type: object, required: [ticket], properties: {ticket: {type: string}}}
  assign_ticket:
    description: Hand a ticket to a team.
    args:
      type: object
      required: [ticket, group]
      properties: {ticket: {type: string}, group: {enum: [A, B, finance]}}
start: created
nodes:
  created: {kind: state}
  large: {kind: judgment, when: context.amount > 1000, then: to_finance, else: assignment}
  assignment: {kind: state}
  to_a: {kind: action, tool: assign_ticket, args: {group: A}}
  to_b: {kind: action, tool: assign_ticket, args: {group: B}}
  to_finance: {kind: action, tool: assign_ticket, args: {group: finance}}
  done: {kind: state, final: true}
edges:
  - {from: created, to: large}
  - {from: assignment, to: to_a}
  - {from: assignment, to: to_b, when: context.tier == "VIP"}
  - {from: to_a, to: done}
  - {from: to_b, to: done}
  - {from: to_finance, to: done}
