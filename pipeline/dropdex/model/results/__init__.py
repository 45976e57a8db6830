"""What operations return. Each class is also the JSON of a command and of a route."""
