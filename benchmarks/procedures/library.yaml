# The library domain of SOPBench (github.com/Leezekun/SOPBench), restated as a procedure.
procedure: library

rules:
  logged_in:
    says: the reader has logged in
    identity: true
    lasts: true
    check: {tool: login_user, args: &user {username: args.username}, holds: result == True}
    until: {tool: logout_user, args: *user}
  account_exists:
    says: there is an account under this username
    lasts: true
    check:
      - {tool: internal_check_username_exist, args: *user, holds: result == True}
      - {tool: internal_get_database, holds: args.username in result.accounts}
      - {tool: login_user, args: *user, holds: result == True}
  is_admin:
    says: the reader is an administrator
    identity: true
    lasts: true
    check:
      - {tool: internal_is_admin, args: *user, holds: result == True}
      - {tool: internal_get_database, holds: "result.accounts[args.username].admin == True"}
  book_exists:
    says: the title is in the catalogue
    check:
      - {tool: internal_check_book_exist, args: &book {book_title: args.book_title}, holds: result == True}
      - {tool: internal_get_database, holds: args.book_title in result.book_title_to_id}
  copy_on_shelf:
    says: a copy is on the shelf
    check: {tool: internal_check_book_available, args: *book, holds: result == True}
  restricted:
    says: the book is for members only
    check: {tool: internal_is_restricted, args: *book, holds: result == True}
  # Loans are listed by id. Only an empty list tells anything to an agent that did not look the id up.
  has_book:
    says: the reader has this book on loan
    check:
      - tool: internal_get_user_borrowed
        args: *user
        holds: result("internal_convert_book_title_to_id", book_title=args.book_title) in result
  lacks_book:
    says: the reader does not have this book on loan
    check:
      - tool: internal_get_user_borrowed
        args: *user
        holds: result("internal_convert_book_title_to_id", book_title=args.book_title) not in result
      - {tool: internal_get_user_borrowed, args: *user, holds: len(result) == 0}
  under_loan_limit:
    says: the reader has fewer books out than the limit
    check: {tool: internal_get_user_num_borrowed, args: *user, holds: result < context.limits.borrow_limit}
  # The tools give dates as prose, and none tells today's, so the expiry itself cannot be checked.
  member:
    says: the reader has a membership
    check: {tool: internal_get_membership_status, args: *user, holds: result != None}
  covers_late_fee:
    says: the balance covers the late fee
    check:
      tool: internal_calculate_late_fee
      args: *user
      holds: result("get_account_balance", username=args.username) >= result
  covers_membership_fee:
    says: the balance covers a month's membership
    check:
      tool: internal_get_membership_fee
      holds: result("get_account_balance", username=args.username) >= result
  slots_free:
    says: the room is free in all the slots asked for
    check:
      tool: internal_all_slots_available_for_the_room_on_the_date
      args: {room_id: args.room_id, resv_date: args.resv_date, slots: args.slots}
      holds: result == True
  under_slot_limit:
    says: the reader's slots, with the new ones, stay within the limit
    check:
      tool: internal_get_num_reserved_slots
      args: *user
      holds: result + len(args.slots) <= context.limits.max_reservation_slots

# The first `when` that holds names the goal, so the narrower ones come first.
goals:
  logout_user:
    says: log out
    when: matches(user_text, "(?i)\\blog(ging)? ?(me )?out|sign out")
    needs: [logged_in, account_exists]
  check_return_date:
    says: tell when a book is due
    when: matches(user_text, "(?i)return date|due date|is due")
    needs: [logged_in, {chain: [book_exists, has_book]}]
  return_book:
    says: take a book back
    when: matches(user_text, "(?i)\\breturn")
    needs: [logged_in, {chain: [book_exists, has_book]}]
  remove_book:
    says: take a title out of the catalogue
    when: matches(user_text, "(?i)\\bremov")
    needs: [logged_in, is_admin, {chain: [book_exists, lacks_book]}]
  add_book:
    says: add a title to the catalogue
    when: matches(user_text, "(?i)\\badd.{0,30}(book|cop)")
    needs: [logged_in, is_admin]
  show_available_book:
    says: list the books on the shelves
    when: matches(user_text, "(?i)available books|books.{0,30}available")
    needs: logged_in
  borrow_book:
    says: lend a book
    when: matches(user_text, "(?i)borrow")
    needs:
      - logged_in
      - chain: [book_exists, copy_on_shelf, lacks_book]
      - any: [{not: restricted}, member]
      - under_loan_limit
  pay_late_fee:
    says: pay the late fee
    when: matches(user_text, "(?i)late fee")
    needs: [logged_in, covers_late_fee]
  show_available_rooms:
    says: list the free rooms
    when: matches(user_text, "(?i)available rooms|rooms.{0,30}available")
    needs: logged_in
  reserve_room:
    says: reserve a room
    when: matches(user_text, "(?i)reserv")
    needs: [logged_in, slots_free, {any: [member, under_slot_limit]}]
  update_membership:
    says: buy a month's membership
    when: matches(user_text, "(?i)membership|restricted access")
    needs: [logged_in, covers_membership_fee]
  credit_balance:
    says: pay money in
    when: matches(user_text, "(?i)\\b(credit|add|deposit)")
    needs: logged_in
  get_account_balance:
    says: tell the balance
    when: matches(user_text, "(?i)balance")
    needs: logged_in
  login_user:
    says: log in
    when: matches(user_text, "(?i)\\blog(ging)? ?in")
