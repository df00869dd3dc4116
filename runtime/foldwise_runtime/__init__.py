"""The computing half of Foldwise. It fits, applies and scores; TypeScript decides."""
