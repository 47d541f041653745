# The patch that the examples enforce. A real host loads released patches with `Interceptor.load(".anneal")`.
id: refund-limit
scope: {tool: refund}
when: args.amount > 100 and context.tier != "VIP"
do: {block: A refund over 100 is for VIP customers only.}
