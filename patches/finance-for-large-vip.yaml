id: finance-for-large-vip
description: Finance takes only VIP tickets, but from 500 up.
do:
  edit_graph:
    - set_judgment: {name: large, when: context.amount > 500 and context.tier == "VIP"}
