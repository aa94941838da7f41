"""Read Python, Go, Java, C#, PHP and Ruby into the same few shapes, which one evaluator runs."""
