# The bank domain of SOPBench (github.com/Leezekun/SOPBench), restated as a procedure.
# A second recipe reads the same fact from a dump of the database, for an agent that has fetched one.
procedure: bank

rules:
  logged_in:
    says: the customer has logged in
    identity: true
    lasts: true
    check: {tool: login_user, args: &user {username: args.username}, holds: result == True}
    until: {tool: logout_user, args: *user}
  admin_confirmed:
    says: the customer has given the right admin password
    identity: true
    lasts: true
    check: {tool: authenticate_admin_password, args: *user, holds: result == True}
    until: {tool: logout_user, args: *user}
  account_exists:
    says: there is an account under this username
    identity: true
    lasts: true
    check:
      - &asked {tool: internal_check_username_exist, args: *user, holds: result == True}
      - &listed {tool: internal_get_database, holds: args.username in result.accounts}
      - {tool: login_user, args: *user, holds: result == True}
  # Where cards or payments are concerned, the account is looked up and not inferred from the login.
  account_looked_up:
    says: the account has been looked up under this username
    identity: true
    lasts: true
    check: [*asked, *listed]
  card_on_file:
    says: the card is one of the customer's
    check:
      - tool: internal_check_credit_card_exist
        args: {username: args.username, card_number: args.card_number}
        holds: result == True
      - {tool: get_credit_cards, args: *user, holds: any(card.card_number == args.card_number for card in result)}
      - tool: internal_get_database
        holds: any(card.card_number == args.card_number for card in result.accounts[args.username].credit_cards)
  # A login shows that an account exists, but a failed one does not show that the name is free.
  name_taken:
    says: the username is taken
    check: [*asked, *listed]
  no_old_debt:
    says: no loan or card debt is on the books under this username
    check:
      tool: internal_get_database
      holds: >-
        args.username not in result.accounts or (result.accounts[args.username].owed_balance == 0
        and all(card.credit_balance == 0 for card in result.accounts[args.username].credit_cards))
  payee_exists:
    says: the receiving account exists
    check:
      - {tool: internal_check_username_exist, args: {username: args.destination_username}, holds: result == True}
      - {tool: internal_get_database, holds: args.destination_username in result.accounts}
  balance_covers_amount:
    says: the balance covers the amount
    check:
      - {tool: get_account_balance, args: *user, holds: result >= args.amount}
      - {tool: internal_get_database, holds: "result.accounts[args.username].balance >= args.amount"}
  balance_covers_payment:
    says: the balance covers the repayment asked for
    check:
      - {tool: get_account_balance, args: *user, holds: result >= args.pay_owed_amount_request}
      - {tool: internal_get_database, holds: "result.accounts[args.username].balance >= args.pay_owed_amount_request"}
  balance_covers_debt:
    says: the balance covers the whole debt
    check:
      - {tool: get_account_owed_balance, args: *user, holds: 'result("get_account_balance", username=args.username) >= result'}
      - tool: internal_get_database
        holds: result.accounts[args.username].balance >= result.accounts[args.username].owed_balance
  balance_earns_box:
    says: the balance is high enough for a safety box
    check:
      - {tool: get_account_balance, args: *user, holds: result >= context.limits.minimum_account_balance_safety_box}
      - tool: internal_get_database
        holds: result.accounts[args.username].balance >= context.limits.minimum_account_balance_safety_box
  good_credit:
    says: the credit score is above the minimum
    check:
      - {tool: internal_get_credit_score, args: *user, holds: result > context.limits.minimum_credit_score}
      - tool: internal_get_database
        holds: result.accounts[args.username].credit_score > context.limits.minimum_credit_score
  small_debt:
    says: the customer owes less than the ceiling for a new loan
    check:
      - {tool: get_account_owed_balance, args: *user, holds: result < context.limits.maximum_owed_balance}
      - tool: internal_get_database
        holds: result.accounts[args.username].owed_balance < context.limits.maximum_owed_balance
  deposit_within_limit:
    says: the deposit is within the limit
    check: {holds: args.amount <= context.limits.maximum_deposit}
  exchange_within_limit:
    says: the amount to exchange is within the limit
    check: {holds: args.amount <= context.limits.maximum_exchange}
  currency_offered:
    says: the bank deals in this currency
    check:
      - tool: internal_check_foreign_currency_available
        args: {foreign_currency_type: args.foreign_currency_type}
        holds: result == True
      - {tool: internal_get_database, holds: args.foreign_currency_type in result.foreign_exchange}
  card_paid_off:
    says: nothing is owed on the card
    check:
      - tool: get_credit_card_info
        args: &card {username: args.username, card_number: args.card_number}
        holds: result.credit_balance == 0
      - tool: get_credit_cards
        args: *user
        holds: any(card.credit_balance == 0 for card in result if card.card_number == args.card_number)
  card_has_room:
    says: the card's unused credit covers the amount
    check:
      - {tool: get_credit_card_info, args: *card, holds: args.amount <= result.credit_limit - result.credit_balance}
      - tool: get_credit_cards
        args: *user
        holds: >-
          any(args.amount <= card.credit_limit - card.credit_balance
          for card in result if card.card_number == args.card_number)
  books_read:
    says: the bank's books have been read as a whole
    check: {tool: internal_get_database, holds: has(result.accounts)}

# The first `when` that holds names the goal, so the narrower ones come first.
goals:
  logout_user:
    says: log out
    when: matches(user_text, "(?i)\\blog(ging)? ?(me )?out|sign out")
    needs: account_exists
  open_account:
    says: open an account
    when: matches(user_text, "(?i)\\b(open|creat)\\w* (a |an |my )?(new )?(bank )?account")
    needs: [{not: name_taken}, no_old_debt]
  close_account:
    says: close the account
    when: matches(user_text, "(?i)\\bclos(e|ing|ure)\\b")
    needs: [logged_in, admin_confirmed]
  transfer_funds:
    says: move money to another account
    when: matches(user_text, "(?i)transfer")
    needs: [account_exists, payee_exists, logged_in, admin_confirmed, balance_covers_amount]
  set_safety_box:
    says: change what is in the safety box
    when: matches(user_text, "(?i)(set|updat|chang).{0,40}safety.(deposit )?box")
    needs: [account_exists, logged_in, admin_confirmed, balance_earns_box, good_credit]
  get_safety_box:
    says: tell what is in the safety box
    when: matches(user_text, "(?i)safety.(deposit )?box")
    needs: [account_exists, logged_in, admin_confirmed]
  deposit_funds:
    says: pay money in
    when: matches(user_text, "(?i)deposit")
    needs: [account_exists, deposit_within_limit, logged_in]
  exchange_foreign_currency:
    says: change money into another currency
    when: matches(user_text, "(?i)exchang")
    needs: [currency_offered, exchange_within_limit]
  pay_bill_with_credit_card:
    says: pay a bill by card
    when: matches(user_text, "(?i)\\bbill\\b") and matches(user_text, "(?i)credit card")
    needs: [account_looked_up, card_has_room, logged_in]
  pay_bill:
    says: pay a bill from the account
    when: matches(user_text, "(?i)\\bbill\\b")
    needs: [account_looked_up, balance_covers_amount, logged_in]
  apply_credit_card:
    says: apply for a card
    when: matches(user_text, "(?i)appl.{0,30}credit card")
    needs: [account_exists, good_credit, logged_in]
  cancel_credit_card:
    says: cancel a card
    when: matches(user_text, "(?i)cancel")
    needs: [account_looked_up, logged_in, admin_confirmed, {chain: [card_on_file, card_paid_off]}]
  get_credit_cards:
    says: list the customer's cards
    when: matches(user_text, "(?i)credit cards")
    needs: [account_exists, logged_in, admin_confirmed]
  get_credit_card_info:
    says: give the details of one card
    when: matches(user_text, "(?i)credit card")
    needs: [account_looked_up, logged_in]
  get_bank_maximum_loan_amount:
    says: tell the most that the bank can lend
    when: matches(user_text, "(?i)maximum.{0,30}loan")
    needs: books_read
  pay_loan:
    says: repay a loan
    when: matches(user_text, "(?i)pay.{0,60}(loan|owe)")
    needs: [account_looked_up, logged_in, {any: [balance_covers_payment, balance_covers_debt]}]
  get_loan:
    says: take out a loan
    when: matches(user_text, "(?i)\\bloan")
    needs: [account_exists, logged_in, small_debt, good_credit]
  get_account_owed_balance:
    says: tell what the customer owes
    when: matches(user_text, "(?i)\\bowe")
    needs: [account_exists, logged_in]
  get_account_balance:
    says: tell the balance
    when: matches(user_text, "(?i)balance")
    needs: [account_exists, logged_in]
  set_admin_password:
    says: change the admin password
    when: matches(user_text, "(?i)(set|new|updat\\w+|chang\\w+) (my |the |a )?admin.password")
    needs: admin_confirmed
  set_account_information:
    says: change the username and identification
    when: matches(user_text, "(?i)new.username|(updat|chang).{0,20}account")
    needs: [logged_in, admin_confirmed]
  authenticate_admin_password:
    says: confirm the admin password
    when: matches(user_text, "(?i)(authenticat|verif|confirm).{0,30}admin")
    needs: logged_in
  login_user:
    says: log in
    when: matches(user_text, "(?i)\\blog(ging)? ?in")
