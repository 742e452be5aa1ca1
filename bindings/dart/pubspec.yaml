name: lariat
version: 0.1.0
description: "On-device AI: chat, tools, structured output, vision, embeddings and speech."
publish_to: none

environment:
  sdk: ^3.8.0
