"""The data classes that the other packages pass around, and the checks on their values."""
