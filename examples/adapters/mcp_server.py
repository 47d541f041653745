"""A help desk as an MCP server. Govern it with: anneal mcp -- python examples/adapters/mcp_server.py"""

from mcp.server import MCPServer

server = MCPServer("help-desk")


@server.tool()
def assign_ticket(ticket: str, group: str) -> str:
    """Assign a ticket to a team."""
    return f"{ticket} is with team {group}"


if __name__ == "__main__":
    server.run()
