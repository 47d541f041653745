# Sound by itself, but it conflicts with vip-to-team-b over a VIP's billing ticket. The demo shows it refused.
id: billing-to-finance
description: Finance takes billing tickets over 500.
scope: {tool: assign_ticket}
when: context.category == "billing" and context.amount > 500
do: {set_args: {group: finance}}
