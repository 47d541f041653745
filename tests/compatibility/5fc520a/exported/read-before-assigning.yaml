id: read-before-assigning
description: Read the ticket before you assign it, and assign only open ones.
scope: {tool: assign_ticket}
do:
  require:
    tool: get_ticket
    args:
      ticket: {expr: args.ticket}
    expect: result("get_ticket", ticket=args.ticket).status == "open"
examples:
- args: {ticket: T-1, group: A}
  expect: require
- args: {ticket: T-1, group: A}
  history:
  - tool: get_ticket
    args: {ticket: T-1}
    result: {status: closed}
  expect: block
provenance: {source: written, note: from read-before-assigning.yaml, author: reviewer, proposed: '2026-12-29T08:44:59.198+00:00', approved_by: reviewer}
