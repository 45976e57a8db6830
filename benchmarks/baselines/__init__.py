"""What dropdex is measured against. Each module is a program, timed in a process of its own."""
