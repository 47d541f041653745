- id: vip-to-team-b
  description: Team B looks after VIP customers.
  scope: {tool: assign_ticket}
  when: context.tier == "VIP" and args.group == "A" and context.amount <= 1000
  do: {set_args: {group: B}}

# Too broad on purpose: finance should get every ticket over 1,000, and the evaluation shows what this costs.
- id: spare-finance
  description: Finance takes only the largest tickets.
  scope: {tool: assign_ticket}
  when: args.group == "finance" and context.amount < 2000
  do: {block: Finance takes tickets from 2000 up.}
