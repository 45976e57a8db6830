"""Facts: small Markdown files in a scope's _facts folder, which `recall` finds. See docs/facts.md."""
