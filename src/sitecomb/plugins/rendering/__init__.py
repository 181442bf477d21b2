"""Pages that need a browser. The engine fetches the document as ever, and a tab then runs its scripts."""
