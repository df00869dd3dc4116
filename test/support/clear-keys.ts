// No inherited key or URL may lead a test to a live service.
for (const name of Object.keys(process.env)) {
  if (/^(LLM|EMBEDDING|OPENAI|OPENROUTER|GEMINI|KAGGLE|LANGCHAIN|LANGSMITH)_/.test(name)) delete process.env[name];
}
