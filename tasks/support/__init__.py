"""What the stages share: the task decorator, typed outputs, code versions, the crawl's store."""
