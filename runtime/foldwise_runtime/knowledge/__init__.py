"""Embeddings and FAISS search for the knowledge base, served to one parent process."""
