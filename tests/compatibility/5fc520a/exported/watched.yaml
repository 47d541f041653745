id: watched
scope: {tool: request_review}
do: {block: No reviews.}
provenance: {source: written, note: from patch.json, author: reviewer, proposed: '2026-12-29T08:45:19.790+00:00', approved_by: reviewer}
