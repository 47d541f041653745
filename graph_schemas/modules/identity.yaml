# Ask for a code until it is right.
tools:
  check_code:
    args: {type: object, required: [code], properties: {code: {type: string}}}
    result: {type: boolean}
start: unknown
nodes:
  unknown: {kind: state}
  check: {kind: action, tool: check_code}
  passed: {kind: judgment, when: result("check_code") == True, then: known, else: unknown}
  known: {kind: state, final: true}
edges:
  - {from: unknown, to: check}
  - {from: check, to: passed}
