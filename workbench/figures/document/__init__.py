"""A document as plain blocks, and how they are set on the pages of a PDF."""
