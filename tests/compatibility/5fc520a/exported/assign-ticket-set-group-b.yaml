id: assign-ticket-set-group-b
description: Set group to "B" when context.tier is "VIP" and group is "A".
scope: {tool: assign_ticket}
when: context.tier == "VIP" and args.group == "A"
if_unknown: skip
do:
  set_args: {group: B}
provenance:
  source: correction
  author: reviewer
  proposed: '2026-12-29T08:44:46.817+00:00'
  approved_by: reviewer
  corrections: [c-7048fe1d2c]
  episodes: [T-41]
  alternatives: [context.tier != "basic" and args.group == "A", context.amount < 100 and context.amount > 50 and args.group == "A", context.category == "delivery" and context.amount < 100 and context.amount > 50 and args.group == "A", context.category != "billing" and context.amount < 100 and context.amount > 50 and args.group == "A", context.category != "account" and context.amount < 100 and context.amount > 50 and args.group == "A"]
