"""Where an interceptor gets its bundles: patch files, a workspace folder or a server."""
