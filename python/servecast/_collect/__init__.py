"""`servecast collect`: operator tables measured with PyTorch (docs/collect.md)."""
