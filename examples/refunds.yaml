# A shop's procedure for refunds and changes of address. See docs/guides/procedures.md.
procedure: refunds

tools:
  verify_customer: {}
  get_order: {read_only: true}
  get_membership: {read_only: true}
  refund_order: {}
  change_address: {}

rules:
  verified:
    says: the customer has proved who they are
    identity: true
    lasts: true
    check: {tool: verify_customer, args: {email: args.email}, holds: result == True}
  own_order:
    says: the order is the customer's own
    check: {tool: get_order, args: {id: args.order}, holds: result.email == args.email}
  shipped:
    says: the order has been shipped
    check: {tool: get_order, args: {id: args.order}, holds: result.shipped == True}
  recent:
    says: the order is at most 30 days old
    check: {tool: get_order, args: {id: args.order}, holds: result.age_days <= 30}
  member:
    says: the customer is a gold member
    check: {tool: get_membership, args: {email: args.email}, holds: result == "gold"}

goals:
  refund_order:
    says: refund an order
    when: matches(user_text, "(?i)refund|money back")
    needs:
      - chain: [own_order, shipped]
      - any: [recent, member]
      - verified
  change_address:
    says: send an order to another address
    when: matches(user_text, "(?i)address")
    needs: [verified, own_order, {not: shipped}]
