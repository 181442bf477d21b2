"""The text of a PDF, as a plain HTML document that every reader of pages can take."""
