id: review-before-finance
description: A team lead reviews a ticket before it goes to finance.
do:
  edit_graph:
    - add_node: {name: review, kind: action, tool: request_review}
    - set_judgment: {name: large, then: review}
    - add_edge: {from: review, to: to_finance}
