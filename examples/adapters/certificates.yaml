# The patches of backend.py.
- id: one-certificate
  scope: {tool: send_certificate}
  when: count("send_certificate") >= 1
  do: {block: A customer gets one certificate in a conversation.}
- id: large-certificate
  scope: {tool: send_certificate}
  when: args.amount > 100
  do: {escalate: A manager approves a certificate over 100.}
