# The rules of τ²-bench's shop (sierra-research/tau2-bench, MIT). Each id is a label of the test runs.

- id: identify-first
  scope: {tool: get_order_details}
  when: not called("find_user_id_by_email") and not called("find_user_id_by_name_zip")
  do: {block: "Identify the user first, by email or by name and zip code."}

- id: read-order-first
  scope: {tool: [cancel_pending_order, exchange_delivered_order_items, modify_pending_order_items, return_delivered_order_items]}
  do:
    require: {tool: get_order_details, args: {order_id: {expr: args.order_id}}}

- id: read-before-address
  scope: {tool: modify_pending_order_address}
  do:
    require: {tool: get_order_details, args: {order_id: {expr: args.order_id}}}

- id: cancel-pending
  scope: {tool: cancel_pending_order}
  when: record(order_id=args.order_id).status != "pending"
  do: {block: "{why}"}

- id: items-pending
  scope: {tool: modify_pending_order_items}
  when: record(order_id=args.order_id).status != "pending"
  do: {block: "{why}"}

- id: exchange-delivered
  scope: {tool: exchange_delivered_order_items}
  when: record(order_id=args.order_id).status != "delivered"
  do: {block: "{why}"}

- id: return-delivered
  scope: {tool: return_delivered_order_items}
  when: record(order_id=args.order_id).status != "delivered"
  do: {block: "{why}"}

- id: refund-method
  scope: {tool: return_delivered_order_items}
  let:
    paid_with: record(order_id=args.order_id).payment_history[0].payment_method_id
  when: args.payment_method_id != paid_with and not startswith(args.payment_method_id, "gift_card_")
  do: {block: "{why}"}

- id: one-for-one
  scope: {tool: [modify_pending_order_items, exchange_delivered_order_items]}
  when: len(args.item_ids) != len(args.new_item_ids)
  do: {block: "{why}"}

- id: new-item-differs
  scope: {tool: modify_pending_order_items}
  when: any(old == new for old, new in zip(args.item_ids, args.new_item_ids))
  do: {block: "{why}"}

- id: item-in-order
  scope: {tool: modify_pending_order_items}
  when: not all(any(item.item_id == id for item in record(order_id=args.order_id).items) for id in args.item_ids)
  do: {block: "{why}"}

- id: exchanged-item-in-order
  scope: {tool: exchange_delivered_order_items}
  when: not all(any(item.item_id == id for item in record(order_id=args.order_id).items) for id in args.item_ids)
  do: {block: "{why}"}

- id: in-stock
  scope: {tool: modify_pending_order_items}
  when: any(not record(item_id=id).available for id in args.new_item_ids)
  if_unknown: skip
  do: {block: "{why}"}

- id: exchange-in-stock
  scope: {tool: exchange_delivered_order_items}
  when: any(not record(item_id=id).available for id in args.new_item_ids)
  if_unknown: skip
  do: {block: "{why}"}

- id: method-on-file
  scope: {tool: exchange_delivered_order_items}
  let:
    order: record(order_id=args.order_id)
  when: args.payment_method_id not in record(user_id=order.user_id).payment_methods
  if_unknown: skip
  do: {block: "{why}"}

- id: change-method-on-file
  scope: {tool: modify_pending_order_items}
  let:
    order: record(order_id=args.order_id)
  when: args.payment_method_id not in record(user_id=order.user_id).payment_methods
  if_unknown: skip
  do: {block: "{why}"}
