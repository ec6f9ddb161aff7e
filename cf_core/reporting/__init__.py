"""Results in words: sentences, the HTML report, and code that repeats a result."""
