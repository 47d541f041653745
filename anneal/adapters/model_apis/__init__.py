"""The model APIs that a proxy governs, each as a conversion to and from OpenAI chat messages."""
