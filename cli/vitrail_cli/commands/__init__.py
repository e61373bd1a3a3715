"""One module per subcommand. Each imports what is heavy only when it runs."""
