"""One module for each page or family of pages. A view asks the workflows and fills a template."""
