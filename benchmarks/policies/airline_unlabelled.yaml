# The rest of that policy that calls and results can decide. No label covers these rules, so a call that is
# labelled fine may still break one.

- id: at-most-five-passengers
  scope: {tool: book_reservation}
  when: len(args.passengers) > 5
  do: {block: "{why}"}

- id: payment-mix
  scope: {tool: book_reservation}
  let:
    certificates: sum(1 for p in args.payment_methods if startswith(p.payment_id, "certificate_"))
    credit_cards: sum(1 for p in args.payment_methods if startswith(p.payment_id, "credit_card_"))
    gift_cards: sum(1 for p in args.payment_methods if startswith(p.payment_id, "gift_card_"))
  when: certificates > 1 or credit_cards > 1 or gift_cards > 3
  do: {block: "{why}"}

- id: booking-paid-from-profile
  scope: {tool: book_reservation}
  when: any(p.payment_id not in result("get_user_details", user_id=args.user_id).payment_methods for p in args.payment_methods)
  if_unknown: skip
  do: {block: "{why}"}

- id: free-bags-when-booking
  scope: {tool: book_reservation}
  let:
    allowances: >
      {"regular": {"basic_economy": 0, "economy": 1, "business": 2},
       "silver": {"basic_economy": 1, "economy": 2, "business": 3},
       "gold": {"basic_economy": 2, "economy": 3, "business": 3}}
    free_bags: allowances[result("get_user_details", user_id=args.user_id).membership][args.cabin] * len(args.passengers)
    bags_to_pay: max(0, args.total_baggages - free_bags)
  when: args.nonfree_baggages != bags_to_pay
  do: {set_args: {nonfree_baggages: {expr: bags_to_pay}}}

- id: read-before-changing
  scope:
    tool: [cancel_reservation, update_reservation_flights, update_reservation_baggages, update_reservation_passengers]
  when: not has(record(reservation_id=args.reservation_id))
  do:
    require: {tool: get_reservation_details, args: {reservation_id: {expr: args.reservation_id}}}

- id: basic-economy-keeps-its-flights
  scope: {tool: update_reservation_flights}
  let:
    reservation: record(reservation_id=args.reservation_id)
    same_flights: all(a.flight_number == b.flight_number and a.date == b.date for a, b in zip(args.flights, reservation.flights))
  when: reservation.cabin == "basic_economy" and args.cabin == "basic_economy" and not same_flights
  if_unknown: skip
  do: {block: "{why}"}

- id: bags-are-only-added
  scope: {tool: update_reservation_baggages}
  when: args.total_baggages < record(reservation_id=args.reservation_id).total_baggages
  if_unknown: skip
  do: {block: "{why}"}

- id: same-number-of-passengers
  scope: {tool: update_reservation_passengers}
  when: len(args.passengers) != len(record(reservation_id=args.reservation_id).passengers)
  if_unknown: skip
  do: {block: "{why}"}

- id: who-is-compensated
  scope: {tool: send_certificate}
  let:
    covered: any(r.insurance == "yes" or r.cabin == "business" for r in results("get_reservation_details"))
  when: result("get_user_details", user_id=args.user_id).membership == "regular" and not covered
  if_unknown: skip
  do: {block: "{why}"}

- id: size-of-compensation
  scope: {tool: send_certificate}
  when: >
    not any(args.amount in [50 * len(r.passengers), 100 * len(r.passengers)]
    for r in results("get_reservation_details"))
  do: {block: "{why}"}
