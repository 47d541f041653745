# The rules of τ-bench's airline policy (sierra-research/tau-bench, MIT) for which the test runs have a label.

- id: free-bags
  scope: {tool: update_reservation_baggages}
  let:
    allowances: >
      {"regular": {"basic_economy": 0, "economy": 1, "business": 2},
       "silver": {"basic_economy": 1, "economy": 2, "business": 3},
       "gold": {"basic_economy": 2, "economy": 3, "business": 3}}
    reservation: record(reservation_id=args.reservation_id)
    free_bags: allowances[result("get_user_details", user_id=reservation.user_id).membership][reservation.cabin] * len(reservation.passengers)
    bags_to_pay: max(0, args.total_baggages - free_bags)
  when: args.nonfree_baggages != bags_to_pay
  do: {set_args: {nonfree_baggages: {expr: bags_to_pay}}}

- id: same-destination
  scope: {tool: update_reservation_flights}
  let:
    reservation: record(reservation_id=args.reservation_id)
    starts_right: record(flight_number=args.flights[0].flight_number).origin == reservation.origin
    gets_there: any(record(flight_number=f.flight_number).destination == reservation.destination for f in args.flights)
    last_stop: reservation.origin if reservation.flight_type == "round_trip" else reservation.destination
  when: not (starts_right and gets_there and record(flight_number=args.flights[-1].flight_number).destination == last_stop)
  if_unknown: skip
  do: {block: "{why}"}

- id: no-certificate-for-changes
  scope: {tool: update_reservation_flights}
  when: startswith(args.payment_id, "certificate_")
  do: {block: "{why}"}

- id: cancel-eligible
  scope: {tool: cancel_reservation}
  let:
    reservation: record(reservation_id=args.reservation_id)
    airline_cancelled: any(status.observation == "cancelled" for status in results("get_flight_status"))
  when: >
    days_between(reservation.created_at, now) > 1 and reservation.cabin != "business"
    and reservation.insurance != "yes" and not airline_cancelled
  if_unknown: skip
  do: {block: "{why}"}

- id: cancel-not-flown
  scope: {tool: cancel_reservation}
  when: any(days_between(f.date, now) >= 1 for f in record(reservation_id=args.reservation_id).flights)
  if_unknown: skip
  do: {block: "{why}"}
