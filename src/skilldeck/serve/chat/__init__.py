"""What makes conversations of the requests of chat clients, which send their whole history and name none."""
