id: vip-to-team-b
description: Team B looks after VIP customers.
scope: {state: assignment, tool: assign_ticket}
when: context.tier == "VIP" and args.group == "A"
do: {set_args: {group: B}}
examples:
  - {context: {tier: VIP}, args: {group: A}, expect: rewrite, expect_args: {group: B}}
  - {context: {tier: basic}, args: {group: A}, expect: allow}
