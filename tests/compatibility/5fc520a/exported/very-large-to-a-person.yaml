id: very-large-to-a-person
scope: {tool: assign_ticket}
when: context.amount > 50000
do: {escalate: 'A person assigns tickets over 50,000.'}
provenance: {source: written, note: from flat-form.json, author: reviewer, proposed: '2026-12-29T08:45:09.908+00:00', approved_by: reviewer}
