"""What a collection holds, at a glance: `passes` keeps the figures, and `audit` presents them."""
