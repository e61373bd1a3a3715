"""The subcommands and the options they share. Each imports what is heavy only when it runs."""
