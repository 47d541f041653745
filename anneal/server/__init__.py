"""`anneal serve`: the API and the review pages, a thin front on `anneal.services`."""
