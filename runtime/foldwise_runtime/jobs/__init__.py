"""What a worker can be asked to do. Each job is a function of its message and of the node cache."""
