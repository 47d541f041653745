"""From what a person says in chat to patches. The prompt hook imports `detect`, so this file imports nothing."""
