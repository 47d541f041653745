# Pay the customer back, in money or as a voucher.
tools:
  pay:
    args:
      type: object
      required: [amount, form]
      properties: {amount: {type: number, minimum: 0}, form: {enum: [money, voucher]}}
start: owed
nodes:
  owed: {kind: state}
  pay: {kind: action, tool: pay}
  paid: {kind: state, final: true}
edges:
  - {from: owed, to: pay}
  - {from: pay, to: paid}
