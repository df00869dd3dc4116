"""Embeddings and FAISS search for the knowledge base, holdout to one parent process."""
