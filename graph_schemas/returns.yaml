# A shop's returns, in two modules: make sure who the customer is, then pay them back.
process: returns
includes:
  identity: modules/identity.yaml
  refund: modules/refund.yaml
start: identity
nodes:
  closed: {kind: state, final: true}
edges:
  - {from: identity, to: refund}
  - {from: refund, to: closed}
